"""Search results for people."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text

from pitap.features.search.blocks import Block
from pitap.util import citations
from pitap.util.render import facts

_SOURCES_COLLAPSED = 5
_PAGES_COLLAPSED = 3
_LINES_COLLAPSED = 5
_EXCERPT = 600
_LINK = re.compile(r"【(\d+)†([^†【】]*)(?:†[^【】]*)?】")
_NUMBERED = re.compile(r"L(\d+): ?(.*)")


def results(blocks: Sequence[Block], notes: Sequence[str], expanded: bool) -> RenderableType:
    """The card of a search. Collapsed, its last line sums up what is hidden; failures never are."""
    room = {"source": _SOURCES_COLLAPSED, "image": _SOURCES_COLLAPSED, "page": _PAGES_COLLAPSED}
    hidden = dict.fromkeys((*room, "line"), 0)
    parts: list[RenderableType] = []
    previous = None
    for block in _merged(blocks):
        kind = block["kind"]
        if kind in room and not expanded:
            room[kind] -= 1
            if room[kind] < 0:
                hidden[kind] += 1
                continue
        if kind in ("page", "unknown") and not expanded:
            lines = [line for line in block["text"].split("\n") if not re.fullmatch(r"(L\d+:)?\s*", line)]
            hidden["line"] += max(0, len(lines) - _LINES_COLLAPSED)
            block = {**block, "text": "\n".join(_shortened(line, 200) for line in lines[:_LINES_COLLAPSED])}
        is_one_line = kind == "time" or (kind in ("source", "image") and not expanded)
        if parts and not (is_one_line and kind == previous):
            parts.append("")
        previous = kind
        parts.extend(_CARDS[kind](block, expanded))
    counts = [f"{count} more {noun}{'s' * (count > 1)}" for noun, count in hidden.items() if count]
    if counts:
        parts.append(Text(f"… {', '.join(counts)}", "dim"))
    if parts and notes:
        parts.append("")
    return Group(*parts, *(Text(note, "yellow") for note in notes))


def _merged(blocks: Sequence[Block]) -> list[Block]:
    """One card for sources that share a URL, with all their references."""
    merged: dict[object, Block] = {}
    for index, block in enumerate(blocks):
        key = block["url"] if block["kind"] == "source" and block["url"] else index
        first = merged.get(key)
        merged[key] = {**first, "ref": f"{first['ref']} {block['ref']}"} if first else block
    return list(merged.values())


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rstrip() + "…"


def _title(block: Block, title: str, *asides: str | None) -> Text:
    address = citations.web_address(block["url"])
    style = Style(bold=True, link=address[1] if address else None)
    aside = " · ".join(filter(None, (*asides, block["ref"])))
    return Text.assemble((_shortened(title, 200), style), (f"  {aside}", "dim"))


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _heading(block: Block, title: str, expanded: bool, *asides: str | None) -> Iterator[RenderableType]:
    address = citations.web_address(block["url"])
    domain = address[0] if address else None
    yield _title(block, title or domain or "Untitled", None if expanded or not title else domain, *asides)
    if expanded and block["url"]:
        # Left whole, so that it can be copied.
        yield Text(f"  {block['url']}", "cyan", no_wrap=True, overflow="ignore")


def _source(block: Block, expanded: bool) -> Iterator[RenderableType]:
    title = block["title"]
    excerpt = block["text"]
    if block["kind"] == "image" and excerpt.startswith("# "):
        title, _, excerpt = excerpt[2:].partition("\n")
        excerpt = "\n".join(line for line in excerpt.split("\n") if not line.startswith("Image:"))
    yield from _heading(block, title, expanded, block["meta"].get("Published"))
    if expanded and excerpt:
        yield _indented(Text(_shortened(" ".join(_LINK.sub(r"\2", excerpt).split()), _EXCERPT)))


def _page(block: Block, expanded: bool) -> Iterator[RenderableType]:
    total = block["meta"].get("Total lines")
    yield from _heading(block, block["title"], expanded, total and f"{total} lines")
    if block["text"]:
        yield _PageLines(block["text"])
    else:
        yield Text("  The service sent only a reference.", "dim")


class _PageLines:
    """Numbered lines with a hanging indent. A rich Table would take seconds on a long page."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        dim = Style(dim=True)
        width = max(10, options.max_width - 7)
        for line in self._text.split("\n"):
            numbered = _NUMBERED.fullmatch(line)
            number, words = numbered.groups() if numbered else ("", line)
            words = _LINK.sub(r"\2[\1]", words).expandtabs(4)
            if cell_len(words) <= width:
                rows = [words]
            elif words.isascii():
                rows = textwrap.wrap(words, width)
            else:
                rows = [row.plain for row in Text(words).wrap(console, width)]
            for row in rows:
                yield from (Segment(f"{number:>5}  ", dim), Segment(row), Segment.line())
                number = ""


def _grid(*justify: JustifyMethod) -> Table:
    grid = Table.grid(padding=(0, 2))
    for side in justify:
        grid.add_column(justify=side, overflow="fold")
    return grid


def _other(block: Block, expanded: bool) -> Iterator[RenderableType]:
    lines = block["details"]["other"]
    if not expanded and len(lines) > _LINES_COLLAPSED:
        lines = [*lines[:_LINES_COLLAPSED], "…"]
    if lines:
        yield _indented(Text("\n".join(lines)))


def _weather(block: Block, expanded: bool) -> Iterator[RenderableType]:
    details = block["details"]
    yield _title(block, details["place"] or "Weather")
    if details["now"]:
        yield _indented(Text.assemble(("Now  ", "dim"), details["now"]))
    days = _grid("left", "right", "right", "left")
    for day in details["days"]:
        short_day = re.sub(r"([A-Za-z]{3})[a-z]*,?", r"\1", day["day"])
        days.add_row(
            Text(short_day, "dim"), Text(day["high"], "red"), Text(day["low"], "blue"), day["summary"]
        )
    if details["days"]:
        yield _indented(days)
    yield from (_indented(Text(f"! {alert}", "yellow")) for alert in details["alerts"])
    yield from _other(block, expanded)


def _figure(value: float) -> str:
    if abs(value) >= 1e6:
        size, unit = next(step for step in ((1e12, "T"), (1e9, "B"), (1e6, "M")) if abs(value) >= step[0])
        return f"{value / size:,.2f}{unit}"
    return f"{value:,.2f}" if abs(value) >= 1 or not value else f"{value:.4g}"


def _price_change(change: float, percent: float | None) -> Text:
    amount = _figure(change)
    if percent is not None:
        amount += f" ({percent:+.2f}%)"
    if change < 0:
        return Text(f"  {amount}", "red")
    return Text(f"  +{amount}", "green")


def _finance(block: Block, expanded: bool) -> Iterator[RenderableType]:
    details = block["details"]
    name = f"{details['name']} ({details['ticker']})".strip() if "ticker" in details else "Quote"
    yield _title(block, name, details.get("type"), details.get("market"))
    if details.get("price") is not None:
        line = Text(f"{_figure(details['price'])} {details['currency']}", "bold")
        if details["change"] is not None:
            line.append(_price_change(details["change"], details["change_percent"]))
        yield _indented(line)
    labels = {"open": "Open", "high": "High", "low": "Low", "volume": "Volume", "market_cap": "Market cap"}
    labels |= {"pe_ratio": "P/E", "eps": "EPS"}
    rows = [(label, _figure(details[key])) for key, label in labels.items() if details.get(key) is not None]
    if "traded_at" in details:
        rows.append(("Last trade", details["traded_at"]))
    if rows and expanded:
        yield _indented(facts(rows))
    yield from _other(block, expanded)


def _sports(block: Block, expanded: bool) -> Iterator[RenderableType]:
    groups = block["details"]["standings"]
    yield _title(block, "Standings" if groups else "Sports")
    for group in groups:
        teams = _grid("right", "left", "right")
        for place, team in enumerate(group["teams"][: None if expanded else _LINES_COLLAPSED], 1):
            teams.add_row(Text(str(place), "dim"), team["team"], team["record"])
        rest = len(group["teams"]) - teams.row_count
        yield _indented(Text.assemble((group["name"], "cyan"), (f"  {rest} more" if rest else "", "dim")))
        if group["teams"]:
            yield _indented(teams)
    yield from _other(block, expanded)


def _time(block: Block, expanded: bool) -> Iterator[RenderableType]:
    yield _title(block, block["details"].get("time", "Time"), block["details"].get("zone"))
    yield from _other(block, expanded)


def _failure(block: Block, expanded: bool) -> Iterator[RenderableType]:
    said = _shortened(block["text"] or block["title"], _EXCERPT)
    yield Text.assemble((said, "red"), (f"  {block['ref']}" if block["ref"] else "", "dim"))
    yield _indented(Text(block.get("hint", ""), "yellow"))


def _as_it_came(block: Block, expanded: bool) -> Iterator[RenderableType]:
    yield Text.assemble(block["text"], (f"  {block['ref']}" if block["ref"] else "", "dim"))


_CARDS: dict[str, Callable[[Block, bool], Iterator[RenderableType]]] = {
    "source": _source,
    "image": _source,
    "page": _page,
    "weather": _weather,
    "finance": _finance,
    "sports": _sports,
    "time": _time,
    "error": _failure,
    "empty": _as_it_came,
    "unknown": _as_it_came,
}
