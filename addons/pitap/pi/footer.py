"""Draws one session's footer and working line, whenever something in them changes."""

import asyncio
import time
from pathlib import Path
from typing import Protocol

from pitap.app.tiering import Tiering
from pitap.core.escapes import without_escapes
from pitap.core.session import Session
from pitap.pi.attached import Attached
from pitap.pi.facts import Event
from pitap.pi.line import DIM, RED, YELLOW, Pen, Piece
from pitap.pi.news import News
from pitap.pi.speed import Speed

# Countdowns go by the minute, and hand-edited settings are noticed at the same pace.
_IDLE_SECONDS = 15


class Companion(Protocol):
    """Something that shares the footer's rows, such as a pet."""

    def text_width(self, columns: int) -> int: ...

    def around(self, text_lines: list[str], columns: int) -> list[str]: ...


class Footer:
    """`pi.part(Footer)`. After setting `companion`, and for each of its frames, call `redraw`."""

    def __init__(self, pi: Attached) -> None:
        self._pi = pi
        self._speed = pi.part(Speed)
        self.companion: Companion | None = None
        self._shown: dict[str, object] = {}
        self._timer: asyncio.TimerHandle | None = None
        hub = pi.hub
        pi.listen(hub.signals.settings_changed, self.redraw)
        pi.listen(hub.signals.session_changed, self._session_changed)
        pi.listen(hub.service(News).changed, self.redraw)
        pi.changed.connect(self.redraw)
        pi.events.connect(self._take)
        # With the link closed, this only stops the timer.
        pi.ended.connect(self.redraw)
        self.redraw()

    def redraw(self) -> None:
        """Cheap: calls in one pass of the event loop make one drawing, and only changes are sent."""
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
        pi, companion = self._pi, self.companion
        mode, columns = pi.settings.footer.mode, pi.terminal.columns
        pen = Pen(pi.color, pi.terminal.true_color)
        width = companion.text_width(columns) if companion else columns
        options = self._speed.options
        speed = self._speed.pieces(ttft=options.ttft) if options.enabled else []
        news = [piece for source in pi.hub.service(News).sources for piece in source(pi)]
        status = pen.line([*news, *(speed if options.bar else [])], width)
        lines = [status] if status and mode != "off" else []
        if mode == "full":
            lines = [*_whole(pi, pen, width), *lines, *_other_statuses(pi, pen, width)]
        if companion:
            lines = companion.around(lines, columns)

        beside = companion is not None and mode != "full"
        as_status = lines[0] if lines and mode == "status" and not companion else None
        live = options.line and self._speed.meter.running and speed
        working = pen.line(speed, columns - 20) if live else None
        if self._is_new("status", as_status):
            pi.set_status("pitap", as_status)
        if self._is_new("widget", lines if beside else None):
            pi.set_widget("footer", lines if beside else None, below=True)
        if self._is_new("footer", lines if mode == "full" else None):
            pi.set_footer(lines if mode == "full" else None)
        if self._is_new("working", working):
            pi.set_working(working)

    def _is_new(self, place: str, content: object) -> bool:
        is_new = self._shown.get(place) != content
        self._shown[place] = content
        return is_new


def _whole(pi: Attached, pen: Pen, width: int) -> list[str]:
    """What pi's own footer shows."""
    facts, totals = pi.facts, pi.facts.totals
    folder, home = pi.folder, pi.environment.get("HOME")
    if home and folder.is_relative_to(home):
        folder = Path("~", folder.relative_to(home))
    branch = f" ({pi.surroundings.branch})" if pi.surroundings.branch else ""
    place = [Piece([f"{folder}{branch}", f"{folder.name}{branch}"]), Piece([facts.name or ""], weight=10)]

    counts = {"↑": totals.input, "↓": totals.output, "R": totals.cache_read, "W": totals.cache_write}
    tokens = [f"{sign}{_short(count)}" for sign, count in counts.items() if count]
    usage = [Piece([" ".join(tokens), " ".join(tokens[:2])], weight=10)]
    if totals.cost:
        cost = f"${totals.cost:.3f}"
        usage.append(Piece([f"{cost} (sub)" if facts.oauth else cost, cost], weight=30))
    if context := facts.context:
        percent = context.percent
        used = "?" if percent is None else f"{percent:.1f}%"
        ink = DIM if (percent or 0) <= 70 else YELLOW if (percent or 0) <= 90 else RED
        usage.append(Piece([f"{used}/{_short(context.context_window)}", used], ink, weight=40))
    model = facts.model or "no model"
    thinking = f"{model} • {'thinking off' if facts.thinking == 'off' else facts.thinking}"
    short = thinking if facts.thinking else model
    named = Piece([f"({facts.provider}) {short}", short] if facts.provider else [short], weight=35)
    return [pen.line(place, width), pen.spread(usage, named, width)]


def _other_statuses(pi: Attached, pen: Pen, width: int) -> list[str]:
    """Other extensions' statuses would vanish with pi's footer."""
    texts = [without_escapes(text) for key, text in sorted(pi.surroundings.statuses) if key != "pitap"]
    return [pen.line([Piece([text]) for text in texts], width)] if texts else []


def _short(count: float) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if count >= size * 0.9995:
            return f"{count / size:.{1 if count < 9.95 * size else 0}f}{unit}"
    return f"{count:.0f}"
