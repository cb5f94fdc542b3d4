"""Draws one session's footer and working line, whenever something in them changes."""

import asyncio
import time
from pathlib import Path
from typing import Protocol

from pitap.app.session import Session
from pitap.app.tiers.tiering import Tiering
from pitap.pi.facts import Event, Facts
from pitap.pi.footer_pieces import tier_pieces
from pitap.pi.line import DIM, RED, YELLOW, Ink, Pen, Piece
from pitap.pi.session import PiSession
from pitap.pi.speed import SpeedDisplay
from pitap.util.escapes import without_escapes

# Countdowns go by the minute, and hand-edited settings are noticed at the same pace.
_IDLE_SECONDS = 15
# Room for pi's own spinner and words on the working line.
_WORKING_LABEL_COLUMNS = 20


class Companion(Protocol):
    """Something that shares the footer's rows, such as a pet."""

    def text_width(self, columns: int) -> int:
        """How many of the terminal's columns are left for the footer's text."""

    def around(self, text_lines: list[str], columns: int) -> list[str]:
        """The footer's lines with the companion drawn beside or above them."""


class Footer:
    """A session's footer. Get it with `pi.part(Footer)`.

    After setting `companion`, and for each of its frames, call `redraw`.
    """

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._speed = pi.part(SpeedDisplay)
        self.companion: Companion | None = None
        self._shown: dict[str, object] = {}
        self._timer: asyncio.TimerHandle | None = None
        hub = pi.hub
        pi.listen(hub.hooks.settings_changed, self.redraw)
        pi.listen(hub.hooks.session_changed, self._session_changed)
        pi.listen(hub.hooks.footer_changed, self.redraw)
        pi.changed.connect(self.redraw)
        pi.events.connect(self._take)
        # With the link closed, this only stops the timer.
        pi.ended.connect(self.redraw)
        self.redraw()

    def redraw(self) -> None:
        """Draw soon. Calls in one pass of the event loop make one drawing, and only changes are sent."""
        self._draw_in(0)

    def _session_changed(self, session: Session) -> None:
        if session is self._pi.session:
            self.redraw()

    def _take(self, event: Event) -> None:
        # Content moves the figures at the pace of the timer.
        if event.type != "content":
            self.redraw()

    def _draw_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        if self._pi.tui and not self._pi.link.closed:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._tick)

    def _tick(self) -> None:
        pi = self._pi
        wait: float = _IDLE_SECONDS
        try:
            self._draw()
            if self._speed.meter.running:
                wait = self._speed.options.refresh_ms / 1000
            until = pi.hub.service(Tiering).choice(pi.session, pi.folder).until
            if until and until - time.time() < 60 + wait:
                # The last minute of a temporary tier counts down in seconds.
                wait = min(wait, 1)
        except Exception as error:
            pi.hub.faults.report("footer", error)
        self._draw_in(wait)

    def _draw(self) -> None:
        pi = self._pi
        pen = Pen(pi.color, pi.terminal.true_color)
        options = self._speed.options
        speed = []
        if options.enabled:
            speed = self._speed.pieces(ttft=options.ttft)
        self._place(pen, self._status(pen, speed if options.bar else []))

        working = None
        if speed and options.line and self._speed.meter.running:
            working = pen.line(speed, pi.terminal.columns - _WORKING_LABEL_COLUMNS)
        if self._is_new("working", working):
            pi.set_working(working)

    @property
    def _text_width(self) -> int:
        columns = self._pi.terminal.columns
        if self.companion:
            return self.companion.text_width(columns)
        return columns

    def _status(self, pen: Pen, speed: list[Piece]) -> str | None:
        """pitap's own line, if it is shown and has anything to say."""
        pi = self._pi
        if pi.settings.footer.mode == "off":
            return None
        pieces = [piece for source in (tier_pieces, *pi.hub.hooks.footer) for piece in source(pi)]
        return pen.line([*pieces, *speed], self._text_width) or None

    def _lines(self, pen: Pen, status: str | None) -> list[str]:
        pi = self._pi
        lines = [status] if status else []
        if pi.settings.footer.mode == "full":
            width = self._text_width
            lines = [*_pis_own_lines(pi, pen, width), *lines, *_other_statuses(pi, pen, width)]
        if self.companion:
            return self.companion.around(lines, pi.terminal.columns)
        return lines

    def _place(self, pen: Pen, status: str | None) -> None:
        """Show the line in a footer of pitap's, in a widget or as a status, and clear the other places."""
        pi = self._pi
        footer = widget = None
        if pi.settings.footer.mode == "full":
            # The status is set as well. It shows if another extension, such as Zentui, takes the footer.
            footer = self._lines(pen, status)
        elif self.companion:
            widget = self._lines(pen, status)
            status = None
        if self._is_new("status", status):
            pi.set_status("pitap", status)
        if self._is_new("widget", widget):
            pi.set_widget("footer", widget, below=True)
        if self._is_new("footer", footer):
            pi.set_footer(footer)

    def _is_new(self, place: str, content: object) -> bool:
        is_new = self._shown.get(place) != content
        self._shown[place] = content
        return is_new


def _pis_own_lines(pi: PiSession, pen: Pen, width: int) -> list[str]:
    """What pi's own footer shows."""
    return [pen.line(_location(pi), width), pen.spread(_usage(pi.facts), _model(pi.facts), width)]


def _location(pi: PiSession) -> list[Piece]:
    """The folder, the git branch and the session's name."""
    folder = pi.folder
    home = pi.environment.get("HOME")
    if home and folder.is_relative_to(home):
        folder = Path("~", folder.relative_to(home))
    branch = ""
    if pi.surroundings.branch:
        branch = f" ({pi.surroundings.branch})"
    return [Piece([f"{folder}{branch}", f"{folder.name}{branch}"]), Piece([pi.facts.name or ""], weight=10)]


def _usage(facts: Facts) -> list[Piece]:
    """The session's tokens and cost, and how full its context is."""
    totals = facts.totals
    counts = {"↑": totals.input, "↓": totals.output, "R": totals.cache_read, "W": totals.cache_write}
    tokens = [f"{sign}{_short_count(count)}" for sign, count in counts.items() if count]
    pieces = [Piece([" ".join(tokens), " ".join(tokens[:2])], weight=10)]
    if totals.cost:
        cost = f"${totals.cost:.3f}"
        labelled = f"{cost} (sub)" if facts.oauth else cost
        pieces.append(Piece([labelled, cost], weight=30))
    if facts.context:
        percent = facts.context.percent
        used = "?" if percent is None else f"{percent:.1f}%"
        window = _short_count(facts.context.context_window)
        pieces.append(Piece([f"{used}/{window}", used], _context_ink(percent or 0), weight=40))
    return pieces


def _context_ink(percent: float) -> Ink:
    if percent <= 70:
        return DIM
    if percent <= 90:
        return YELLOW
    return RED


def _model(facts: Facts) -> Piece:
    """The provider, the model and its thinking level."""
    name = facts.model or "no model"
    if facts.thinking == "off":
        name += " • thinking off"
    elif facts.thinking:
        name += f" • {facts.thinking}"
    forms = [name]
    if facts.provider:
        forms.insert(0, f"({facts.provider}) {name}")
    return Piece(forms, weight=35)


def _other_statuses(pi: PiSession, pen: Pen, width: int) -> list[str]:
    """Other extensions' statuses, which would otherwise vanish with pi's footer."""
    texts = [without_escapes(text) for key, text in sorted(pi.surroundings.statuses) if key != "pitap"]
    if not texts:
        return []
    return [pen.line([Piece([text]) for text in texts], width)]


def _short_count(count: float) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if count >= size * 0.9995:
            decimals = 1 if count < 9.95 * size else 0
            return f"{count / size:.{decimals}f}{unit}"
    return f"{count:.0f}"
