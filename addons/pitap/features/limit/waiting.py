"""Holds runs until their limit lifts, and lets them go one after another."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from pitap.app.hub import Hub
from pitap.app.signals import Alert, AlertEvent
from pitap.features.limit.causes import Causes
from pitap.features.limit.model import Limit
from pitap.pi.facts import Event
from pitap.pi.line import DIM, YELLOW, Pen, Piece
from pitap.pi.session import PiSession
from pitap.util.periods import soon
from pitap.util.text import format_duration, plain

# A tick only reads memory, unless a look at the usage endpoint is due.
_TICK_SECONDS = 1
# How long the next run waits for the answer to the one released before it.
_TURN_TIMEOUT_SECONDS = 30
# Sessions that meet one limit within this time make one alert.
_SAME_ALERT_SECONDS = 60


class Waiting:
    """The runs that wait for a limit to lift."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._causes = hub.service(Causes)
        self.limits: dict[PiSession, Limit] = {}
        # One for each login and account. It is held from a run's release until its request is answered.
        self._turnstiles: dict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._alerted_at: dict[object, float] = {}

    async def until_lifted(self, pi: PiSession, limit: Limit, tick: Callable[[], None] | None = None) -> bool:
        """Wait for the limit to lift. False if its time is up first, or if it no longer applies."""
        looking: asyncio.Task[None] | None = None
        while limit.applies_to(pi):
            if tick:
                tick()
            # In the background, so that a slow endpoint does not stop the countdown.
            if looking is None or looking.done():
                looking = self._hub.spawn(self._causes.look(pi, limit), "limit")
            await asyncio.wait([looking], timeout=_TICK_SECONDS)
            if self._causes.has_lifted(pi, limit):
                return True
            if time.time() >= (limit.gives_up_at or math.inf):
                return False
            if looking.done():
                await asyncio.sleep(_TICK_SECONDS)
        return False

    async def hold(self, pi: PiSession, limit: Limit) -> None:
        """Return when the run may send its request. Escape cancels this."""
        self.limits[pi] = limit
        try:
            is_released = await self._wait_for_release(pi, limit)
        finally:
            del self.limits[pi]
            pi.set_widget("limit", None)
        if is_released:
            tell(pi, "The limit has lifted, so the run goes on.")
            self.alert("limit_lifted", "The limit has lifted, and pi is going on.", pi, limit)
        elif limit.applies_to(pi):
            text = "The longest wait (limit.longest_wait_hours) is over, and the limit has not lifted."
            tell(pi, text)
            self.alert("wait_given_up", text, pi, limit)
        elif pi.tui and not await pi.confirm(f"Go on now with {pi.facts.provider}/{pi.facts.model}?"):
            await pi.ask("ctx.abort")

    async def _wait_for_release(self, pi: PiSession, limit: Limit) -> bool:
        turnstile = self._turnstiles[limit.login, limit.account]
        while await self.until_lifted(pi, limit, lambda: _draw_countdown(pi, limit)):
            _draw(pi, ["The limit has lifted. Waiting for the sessions ahead of this one", "Next in line"])
            await turnstile.acquire()
            # The run before this one may have met the limit again.
            if self._causes.has_lifted(pi, limit) and limit.applies_to(pi):
                answered = pi.spawn(_next_answer(pi))
                answered.add_done_callback(lambda _: turnstile.release())
                return True
            turnstile.release()
        return False

    def alert(self, event: AlertEvent, text: str, pi: PiSession, limit: Limit) -> None:
        """Tell the user outside pi, once for all the sessions that share the limit."""
        subject = event, limit.kind, limit.account
        now = time.time()
        if 0 <= now - self._alerted_at.get(subject, 0) < _SAME_ALERT_SECONDS:
            return
        self._alerted_at[subject] = now
        details = {"limit": limit.kind, "resets_at": limit.lifts_at}
        self._hub.hooks.alert.send(Alert(event, text, pi.id, details))


def tell(pi: PiSession, text: str) -> None:
    """Say something in any of pi's modes. Print and JSON mode have only standard error."""
    if pi.start.mode in ("print", "json"):
        pi.link.tell("print_error", f"pitap: {plain(text)}")
    else:
        pi.notify(text)


async def _next_answer(pi: PiSession) -> None:
    """Return once the session's next request has been answered, or has failed."""
    answered = asyncio.Event()

    def take(event: Event) -> None:
        if event.type == "agent_settled" or (event.type == "message_end" and event.role == "assistant"):
            answered.set()

    disconnect = pi.events.connect(take)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(answered.wait(), _TURN_TIMEOUT_SECONDS)
    finally:
        disconnect()


def _draw_countdown(pi: PiSession, limit: Limit) -> None:
    now = time.time()
    if limit.lifts_at is None or limit.lifts_at <= now:
        _draw(pi, [f"{limit.headline}. Waiting for it to lift", "Waiting for the limit"])
        return
    left = format_duration(limit.lifts_at - now)
    moment = soon(limit.lifts_at, now)
    long = f"{limit.headline}. Going on in {left} ({moment})"
    if limit.gives_up_at and limit.gives_up_at < limit.lifts_at:
        long = f"{limit.describe(now)} Waiting until {soon(limit.gives_up_at, now)}"
    _draw(pi, [long, f"The limit resets in {left}"])


def _draw(pi: PiSession, forms: list[str]) -> None:
    if not pi.tui:
        return
    pieces = [Piece(forms, YELLOW), Piece(["Escape cancels"], DIM, weight=10)]
    line = Pen(pi.color, pi.terminal.true_color).line(pieces, pi.text_width)
    pi.set_widget("limit", [f" {line}"])
