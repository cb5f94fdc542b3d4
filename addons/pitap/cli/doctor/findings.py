"""A check's result, and running checks so that one's failure does not hide the others."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Literal

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from pitap.util.errors import PitapError

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "fail": ("✗", "red")}


@dataclass
class Finding:
    """What a check found.

    `note` is for what only some features need. Only `fail` makes the exit status 1.
    """

    state: Literal["ok", "note", "fail"]
    detail: str
    fix: str | None = None
    check: str = ""


type Checks = dict[str, Awaitable[list[Finding]]]


async def gather(checks: Checks) -> list[Finding]:
    """Run the checks side by side, and give their findings in the checks' order."""
    results = await asyncio.gather(*(_run(name, check) for name, check in checks.items()))
    return [finding for findings in results for finding in findings]


async def _run(name: str, check: Awaitable[list[Finding]]) -> list[Finding]:
    try:
        findings = await check
    except (PitapError, OSError) as error:
        # pitap's errors say what to do.
        findings = [Finding("fail", str(error))]
    for finding in findings:
        finding.check = name
    return findings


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
