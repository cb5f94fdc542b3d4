"""The service takes a screenshot only of a PDF that has been opened, so any other is opened first."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from pitap.features.search import blocks
from pitap.features.search.failures import Commands

type Send = Callable[[Commands], Awaitable[tuple[str, list[dict[str, Any]]]]]

_OPENED = re.compile(r"turn\d+view\d+")


async def with_opened_pages(screenshots: Sequence[Mapping[str, Any]], send: Send) -> list[dict[str, Any]]:
    """The same screenshots, each naming an opened page.

    One that cannot be opened is left as it is, and the service then says what is wrong with it.
    """
    opened = {}
    for target in dict.fromkeys(item["ref_id"] for item in screenshots):
        opened[target] = await _open(target, send)
    return [{**item, "ref_id": opened[item["ref_id"]]} for item in screenshots]


async def _open(target: str, send: Send) -> str:
    if _OPENED.fullmatch(target):
        return target
    # One at a time, since the answers to a batch may come in any order.
    output, results = await send({"open": [{"ref_id": target}]})
    for block in await asyncio.to_thread(blocks.parse, output, results):
        if block["kind"] == "page" and block["ref"]:
            return block["ref"]
    return target
