"""Turns rich renderables into terminal text. All output passes here, so foreign text stays text."""

import io
from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from pitap.util.text import plain

_LONGEST_DIFF_LINE = 200
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def render(view: RenderableType, *, width: int = 100, color: bool = False) -> str:
    """Strings are taken literally: style them with `rich.text.Text`, not with markup."""
    out = io.StringIO()
    console = Console(
        file=out,
        width=width,
        force_terminal=color,
        color_system="truecolor" if color else None,
        no_color=False,
        markup=False,
        emoji=False,
        highlight=False,
        legacy_windows=False,
    )
    segments = [_harmless(segment) for segment in console.render(view) if not segment.control]
    console.print(Segments(segments), crop=False, end="")
    return "\n".join(line.rstrip(" ") for line in out.getvalue().rstrip("\n").split("\n"))


def _harmless(segment: Segment) -> Segment:
    style = segment.style
    if style and style.link and not style.link.isprintable():
        style = style.update_link(None)
    return Segment(plain(segment.text), style)


def facts(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    """Labels in one column, values in the next."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def table(*headers: str) -> Table:
    """The look of every listing. A header that starts with `>` is aligned right."""
    listing = Table(box=None, pad_edge=False, header_style="dim", collapse_padding=True, padding=(0, 2))
    for header in headers:
        right = header.startswith(">")
        listing.add_column(header.removeprefix(">"), justify="right" if right else "left", overflow="fold")
    return listing


def diff_lines(lines: list[str], most: int | None) -> Text:
    """Colour the lines of a unified diff. With `most`, only that many are shown, each cut short."""
    shown = []
    for line in lines[:most]:
        if most and len(line) > _LONGEST_DIFF_LINE:
            line = f"{line[:_LONGEST_DIFF_LINE]}…"
        shown.append(Text(line, _DIFF_STYLES.get(line[:1], "")))
    if len(shown) < len(lines):
        shown.append(Text(f"… {len(lines) - len(shown):,} more lines", "dim"))
    return Text("\n").join(shown)
