"""A check's result, and running checks so that one's failure does not hide the others."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import Literal

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from pitap.util.errors import PitapError

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "fail": ("✗", "red")}


@dataclass
class Finding:
    """`note` is for what only some features need. Only `fail` makes the exit status 1."""

    state: Literal["ok", "note", "fail"]
    detail: str
    fix: str | None = None
    check: str = ""


type Checks = dict[str, Awaitable[list[Finding]]]


async def gather(checks: Checks) -> list[Finding]:
    async def run(name: str, check: Awaitable[Iterable[Finding]]) -> list[Finding]:
        try:
            found = list(await check)
        except (PitapError, OSError) as error:
            # pitap's errors say what to do.
            found = [Finding("fail", str(error))]
        for finding in found:
            finding.check = name
        return found

    return [
        finding
        for found in await asyncio.gather(*map(run, checks, checks.values(), strict=True))
        for finding in found
    ]


def view(findings: list[Finding]) -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for finding in findings:
        text = Text(finding.detail)
        if finding.fix:
            text.append(f"\nFix: {finding.fix}", "bold")
        grid.add_row(Text(*_MARKS[finding.state]), f"{finding.check} ", text)
    return grid
