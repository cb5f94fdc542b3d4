"""Draws `pitap log`, a line for each turn or for each prompt."""

import functools
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import ClassVar

import click
import msgspec

from pitap.app.tiers.names import tier_name
from pitap.features.insight import labels
from pitap.features.insight.line_table import LineTable
from pitap.features.insight.prompt_log import Prompt
from pitap.features.insight.selection import repository
from pitap.features.insight.turn_log import Row
from pitap.store.tables import sessions
from pitap.util import periods
from pitap.util.text import format_count, format_dollars, format_duration, one_line

_SAMPLE_ROWS = 1000
_NAME_WIDTH = 20
# Every time zone, and every change of its clock, keeps to quarter hours.
_QUARTER_HOUR = 900
_MINUTES = [f"{minute:02}" for minute in range(60)]
_COLOURS = {"completed": None, "cancelled": "bright_black", "incomplete": "yellow"}
_NOTES = {
    "equivalent": "≈ what the API would charge; a subscription pays with quota, then credits",
    "speed": "~ a speed estimated from the length of the text",
    "estimate": "~$ a cost estimated from the length of the text, as no usage arrived",
    "imported": "i imported from pi's or Codex CLI's own files",
}


class _Turn(msgspec.Struct, gc=False):
    """The columns that the table shows."""

    started_at: float
    id: int | None
    kind: str
    session: str | None
    project: str | None
    model: str | None
    tier_sent: str | None
    outcome: str | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cost_is_equivalent: bool
    cost_is_estimate: bool
    ttft_ms: float | None
    tokens_per_second: float | None
    speed_is_estimate: bool
    is_compaction: bool
    miss_cause: str | None
    miss_tokens: int | None


# A row's cells, and its colour.
type Line = tuple[Sequence[str], str | None]


class View[T]:
    """Turns rows into lines of text, and remembers which notes they call for."""

    HEADERS: ClassVar[Sequence[str]]
    # The columns that a narrow terminal loses, in this order.
    DISPENSABLE: ClassVar[Sequence[str]]
    # A wide row, so that the columns have room for those that come later.
    ROOMY: ClassVar[Sequence[Sequence[str]]] = ()

    def __init__(self, width: int, *, color: bool, is_open_ended: bool = False) -> None:
        self._width = width
        self._color = color
        self._is_open_ended = is_open_ended
        self._today = periods.day_of(time.time())
        self._table: LineTable | None = None
        self._marks: set[str] = set()
        self._sessions: dict[str | None, str] = {None: ""}

    @property
    def is_empty(self) -> bool:
        return self._table is None

    def lines(self, db: sqlite3.Connection, rows: Iterable[T]) -> Iterator[str]:
        """The lines for some more rows. The first of all is the heading."""
        lines: Iterator[Line] = (self._line(db, row) for row in rows)
        if self._table is None:
            sample = list(islice(lines, _SAMPLE_ROWS))
            if not sample:
                return
            self._table = self._measure([cells for cells, _ in sample])
            yield self._dim(self._table.heading)
            lines = chain(sample, lines)
        for cells, colour in lines:
            text = self._table.line(cells)
            yield click.style(text, colour) if colour and self._color else text

    def notes(self) -> list[str]:
        return [self._dim(note) for mark, note in _NOTES.items() if mark in self._marks]

    def _line(self, db: sqlite3.Connection, row: T) -> Line:
        raise NotImplementedError

    def _measure(self, sample: list[Sequence[str]]) -> LineTable:
        if self._is_open_ended or len(sample) == _SAMPLE_ROWS:
            sample += self.ROOMY
        return LineTable(self.HEADERS, sample, self.DISPENSABLE, self._width)

    def _dim(self, text: str) -> str:
        return click.style(text, dim=True) if self._color else text

    def _time(self, moment: float) -> str:
        if self._today.since <= moment < self._today.until:
            return time.strftime("%H:%M:%S", time.localtime(moment))
        quarter, seconds = divmod(int(moment), _QUARTER_HOUR)
        hour, minute = _quarter_hour(quarter)
        return hour + _MINUTES[minute + seconds // 60]

    def _session(self, db: sqlite3.Connection, session_id: str | None) -> str:
        if session_id not in self._sessions:
            name = sessions.particulars_of(db, session_id).name
            self._sessions[session_id] = labels.shortened(name or labels.session(session_id), _NAME_WIDTH)
        return self._sessions[session_id]

    def _number(self, turn_id: int | None) -> str:
        if turn_id is not None:
            return str(turn_id)
        self._marks.add("imported")
        return "i"

    def _cost(self, row: _Turn | Prompt) -> str:
        text = format_dollars(row.cost_usd)
        if row.cost_is_estimate:
            self._marks.add("estimate")
            text = f"~{text}"
        if row.cost_is_equivalent and row.cost_usd is not None:
            self._marks.add("equivalent")
            text = f"≈{text}"
        return text


class TurnView(View[Row]):
    """A line for each row of `COLUMNS`."""

    COLUMNS = _Turn.__struct_fields__
    HEADERS = (
        *(">#", "Time", "Session", "Project", "Model", "Tier", "Outcome"),
        *(">In", ">Cached", ">Out", ">Cost", ">TTFT", ">Tok/s", "Miss"),
    )
    DISPENSABLE = (">TTFT", ">Cached", "Project", ">Tok/s", "Session", "Miss", "Time", ">In")
    ROOMY = (
        (
            *("999999", "", "01234567-89ab", "", "gpt-6.1-sol", "Standard", "completed"),
            *("999,999", "999,999", "9,999", "≈$0.0000", "9,999ms", "", "history"),
        ),
    )

    def _line(self, db: sqlite3.Connection, row: Row) -> Line:
        turn = _Turn(*row)
        speed = format_count(turn.tokens_per_second)
        if turn.speed_is_estimate:
            self._marks.add("speed")
            speed = f"~{speed}"
        cells = (
            self._number(turn.id),
            self._time(turn.started_at),
            self._session(db, turn.session),
            _project(turn.project),
            _subject(turn.kind, turn.model, turn.is_compaction),
            _tier(turn.tier_sent, turn.id is None),
            turn.outcome or "?",
            _count(turn.input_tokens),
            _count(turn.cached_tokens),
            _count(turn.output_tokens),
            self._cost(turn),
            "?" if turn.ttft_ms is None else f"{round(turn.ttft_ms):,}ms",
            speed,
            _miss(turn.miss_cause) if turn.miss_tokens else "",
        )
        return cells, _COLOURS.get(turn.outcome or "", "red")


class PromptView(View[Prompt]):
    """A line for each prompt."""

    HEADERS = (
        *(">#", "Time", "Session", "Project", "Model", ">Turns", ">Failed"),
        *(">In", ">Cached", ">Out", ">Cost", ">Wasted", ">Took"),
    )
    DISPENSABLE = (">Cached", "Project", ">Out", "Model", ">Wasted", ">Failed", ">In", "Session")

    def _line(self, db: sqlite3.Connection, row: Prompt) -> Line:
        numbers = self._number(row.first_turn)
        if row.last_turn != row.first_turn:
            numbers += f"–{row.last_turn}"
        cells = (
            numbers,
            self._time(row.started_at),
            self._session(db, row.session),
            _project(row.project),
            labels.shortened(row.model or "?", 2 * _NAME_WIDTH),
            f"{row.turns:,}",
            f"{row.failed:,}" if row.failed else "",
            labels.compact(row.input_tokens),
            labels.cached_share(row.cached_tokens, row.input_tokens),
            labels.compact(row.output_tokens),
            self._cost(row),
            format_dollars(row.wasted_usd) if row.cache_misses else "",
            format_duration(row.seconds),
        )
        return cells, "red" if row.failed else None


@functools.lru_cache(16)
def _quarter_hour(number: int) -> tuple[str, int]:
    """The local date and hour at which a quarter hour starts, and its minute."""
    start = time.localtime(number * _QUARTER_HOUR)
    return time.strftime("%m-%d %H:", start), start.tm_min


def _count(count: int | None) -> str:
    """Like `format_count` for whole numbers, in half the time."""
    return "?" if count is None else f"{count:,}"


@functools.cache
def _project(folder: str | None) -> str:
    return labels.shortened(labels.project_name(folder and repository(folder)), _NAME_WIDTH)


@functools.cache
def _subject(kind: str, model: str | None, is_compaction: bool) -> str:
    if is_compaction:
        return "compaction"
    if kind != "turn":
        return one_line(kind)
    return one_line(model or "?")


@functools.cache
def _tier(sent: str | None, is_imported: bool) -> str:
    if is_imported and not sent:
        return "?"
    return one_line(tier_name(sent))


def _miss(cause: str | None) -> str:
    return (cause or "miss").replace("prefix_unchanged", "OpenAI").replace("_", " ")
