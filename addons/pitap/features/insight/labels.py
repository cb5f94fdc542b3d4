"""Short forms of names and figures, for tables."""

from pathlib import PurePath

from rich.cells import cell_len, set_cell_size

from pitap.util.session_names import short_id
from pitap.util.text import format_dollars, format_duration, one_line

NO_TURNS = (
    "No turns are recorded yet. Start pi with `pitap pi`, and they appear here.\n"
    "`pitap history import` adds the earlier ones from pi's and Codex CLI's own files."
)


def compact(count: float | None) -> str:
    """At most five characters: `950`, `12.3k`, `450M`."""
    if count is None:
        return "?"
    for unit in ("", "k", "M", "B", "T"):
        if count < 999.5:
            decimals = 1 if unit and count < 99.95 else 0
            return f"{count:.{decimals}f}{unit}"
        count /= 1000
    return f"{count:.0f}P"


def percent(fraction: float | None) -> str:
    return "?" if fraction is None else f"{fraction:.0%}"


def cached_share(cached_tokens: int | None, input_tokens: int | None) -> str:
    if not input_tokens or cached_tokens is None:
        return "?"
    return percent(cached_tokens / input_tokens)


def share(points: float | None) -> str:
    """An estimated share of a quota window."""
    if points is None:
        return "-"
    decimals = 1 if points < 99.95 else 0
    return f"~{points:,.{decimals}f}%"


def seconds(milliseconds: float | None) -> str:
    """A wait, as in `0.25s`, `12.3s` or `3m`."""
    if milliseconds is None:
        return "?"
    if milliseconds >= 120_000:
        return format_duration(milliseconds / 1000)
    decimals = 2 if milliseconds < 1000 else 1
    return f"{milliseconds / 1000:.{decimals}f}s"


def cost(dollars: float | None, equivalent: bool, estimated: bool = False) -> str:
    """Marked ≈ if it holds a subscription's use at API prices, and ~ if it holds an estimate."""
    if dollars is None:
        return "?"
    marks = "≈" * equivalent + "~" * estimated
    if dollars >= 1000:
        return f"{marks}${dollars:,.0f}"
    return marks + format_dollars(dollars)


def session(session_id: str | None) -> str:
    return short_id(session_id) if session_id else "(none)"


def project_name(folder: str | None) -> str:
    if not folder:
        return ""
    return one_line(PurePath(folder).name or folder)


def project(folder: str | None, home: PurePath, width: int) -> str:
    """The end of a path."""
    if not folder:
        return "(none)"
    path = PurePath(folder)
    if path.is_relative_to(home):
        path = "~" / path.relative_to(home)
    return tail(str(path), width)


def shortened(text: str, width: int) -> str:
    """The start of a text, on one line."""
    text = one_line(text)
    if cell_len(text) <= width:
        return text
    return f"{set_cell_size(text, width - 1).rstrip()}…"


def tail(text: str, width: int) -> str:
    """The end of a text, on one line."""
    text = one_line(text)
    if cell_len(text) <= width:
        return text
    text = text[-width:]
    while cell_len(text) >= width:
        text = text[1:]
    return f"…{text}"
