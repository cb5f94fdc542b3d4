"""Short forms of names and figures, for tables."""

from pathlib import PurePath

from rich.cells import cell_len

from pitap.util.session_names import short_id
from pitap.util.text import format_dollars, format_duration, one_line


def compact(count: float | None) -> str:
    """At most five characters: `950`, `12.3k`, `450M`."""
    if count is None:
        return "?"
    for unit in ("", "k", "M", "B", "T"):
        if count < 999.5:
            return f"{count:.{1 if unit and count < 99.95 else 0}f}{unit}"
        count /= 1000
    return f"{count:.0f}P"


def percent(fraction: float | None) -> str:
    return "?" if fraction is None else f"{fraction:.0%}"


def seconds(milliseconds: float) -> str:
    if milliseconds >= 120_000:
        return format_duration(milliseconds / 1000)
    return f"{milliseconds / 1000:.{2 if milliseconds < 1000 else 1}f}s"


def cost(dollars: float | None, equivalent: bool, estimated: bool = False) -> str:
    """Marked ≈ if it holds a subscription's use at API prices, and ~ if it holds an estimate."""
    if dollars is None:
        return "?"
    marks = "≈" * equivalent + "~" * estimated
    return marks + (f"${dollars:,.0f}" if dollars >= 1000 else format_dollars(dollars))


def session(session_id: str | None) -> str:
    return short_id(session_id) if session_id else "(none)"


def project_name(folder: str | None) -> str:
    return one_line(PurePath(folder).name or folder) if folder else ""


def project(folder: str | None, home: PurePath, width: int) -> str:
    """The end of a path."""
    if not folder:
        return "(none)"
    path = PurePath(folder)
    text = one_line(str("~" / path.relative_to(home)) if path.is_relative_to(home) else folder)
    if cell_len(text) <= width:
        return text
    text = text[-width:]
    while cell_len(text) >= width:
        text = text[1:]
    return f"…{text}"
