"""A tool call and its result as JSON, the same over the control API and within one process."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from pitap.app.envelope import settings_problems
from pitap.app.hub import Hub
from pitap.app.tools.context import Caller, Progress
from pitap.app.tools.runner import Tools
from pitap.app.tools.tool import Result

_PIECE_BYTES = 2**18


class Command(msgspec.Struct):
    """A call that the user typed."""

    arguments: dict[str, Any]
    folder: str
    environ: dict[str, str] = {}
    # With a width, the answer holds the card.
    width: int | None = None
    color: bool = False
    expanded: bool = True


async def run_command(
    hub: Hub, name: str, command: Command, report: Callable[[Progress], None]
) -> Iterator[bytes]:
    tools = hub.service(Tools)
    caller = Caller(client="cli", folder=Path(command.folder), is_user=True, environ=command.environ)
    result = await tools.call(name, command.arguments, caller, report)
    warnings = settings_problems(hub, caller.folder)
    if command.width is None:
        return pieces(result, warnings=warnings)
    card = await tools.card(
        name, result.data, width=command.width, color=command.color, expanded=command.expanded
    )
    return pieces(result, warnings=warnings, card=card)


def progress_event(progress: Progress) -> Mapping[str, str]:
    if progress.is_delta:
        return {"delta": progress.text}
    return {"progress": progress.text}


def pieces(result: Result[Any], **more: object) -> Iterator[bytes]:
    """One line of JSON, in pieces so small that sending a large picture holds up nothing."""
    figures = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "duration_ms")
    head = {
        "text": result.text,
        "data": result.data,
        "is_error": result.is_error,
        "links": result.links,
        "usage": {figure: getattr(result.turn, figure) for figure in figures},
    }
    yield json.dumps(head | more)[:-1].encode() + b', "images": ['
    for index, picture in enumerate(result.images):
        about = json.dumps({"mime_type": picture.mime_type, "width": picture.width, "height": picture.height})
        separator = ", " if index else ""
        yield f'{separator}{about[:-1]}, "base64": "'.encode()
        yield from (
            picture.base64[at : at + _PIECE_BYTES] for at in range(0, len(picture.base64), _PIECE_BYTES)
        )
        yield b'"}'
    yield b"]}\n"
