"""Warns when a switch is about to lose a large cache, and when misses keep coming from one cause."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from pitap.app.signals import Alert
from pitap.app.tiers.names import tier_name
from pitap.features.alerts.warner import Warner
from pitap.features.insight import cache_misses, tables
from pitap.features.insight.evidence import Finding
from pitap.features.insight.observer import Observer
from pitap.pi.context_price import context_price, next_tier
from pitap.pi.session import PiSession
from pitap.settings.tier import Tier
from pitap.util.text import format_count, format_dollars
from pitap.wire.hosts import LOGIN_NAMES, Login
from pitap.wire.turn import Exchange, Turn

_LARGE_TOKENS = 20_000
# After this long a cache may be gone in any case.
_WARM_SECONDS = 1800
# So many misses from one cause, among so many turns in a row, are a pattern.
_REPEATS = 3
_RECENT_TURNS = 10
# The causes that repeat without the user's doing, and that the user can remove.
_CURABLE = ("instructions", "tools", "history", "cache_key", "effort", "verbosity")
# The end of a turn is when pi sends its next request. The diagnosis waits until that has gone by.
_DIAGNOSIS_DELAY_SECONDS = 0.5
_SESSION_SECONDS = 86400


class _Route(NamedTuple):
    """What a cache belongs to."""

    login: Login | None
    model: str | None
    tier: Tier


class CacheWarnings:
    """Follows one pi session's cache."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._warner = pi.hub.service(Warner)
        # The route of the latest request, and its turn while that has left a cache.
        self._route: _Route | None = None
        self._warm: Turn | None = None
        self._turns = 0
        # The numbers of the latest turns that missed, by cause.
        self._misses: dict[str, deque[int]] = {}
        hooks = pi.hub.hooks
        pi.listen(hooks.turn_started, self._turn_started)
        pi.listen(hooks.turn_ended, self._turn_ended)
        pi.listen(hooks.session_changed, lambda session: self._check_switch())
        pi.listen(hooks.settings_changed, self._check_switch)
        pi.events.connect(lambda event: self._note_event(event.type))

    def _note_event(self, event_type: str) -> None:
        if event_type in ("session_compact", "session_tree"):
            self._warm = None

    def _is_own(self, turn: Turn) -> bool:
        return turn.session == self._pi.id and turn.kind == "turn"

    def _next_route(self) -> _Route:
        session = self._pi.session
        return _Route(session.login, session.model, next_tier(self._pi, session))

    def _turn_started(self, exchange: Exchange) -> None:
        if not self._is_own(exchange.turn):
            return
        route = self._next_route()
        if route != self._route:
            self._warm = None
        self._route = route

    def _turn_ended(self, exchange: Exchange) -> None:
        turn = exchange.turn
        if not self._is_own(turn):
            return
        if turn.outcome == "failed":
            # At a limit, the offer of the API key states the price itself.
            self._warm = None
        if not turn.input_tokens:
            return
        before = self._warm
        self._warm = turn
        self._turns += 1
        reusable = min(turn.input_tokens, before.input_tokens or 0) if before else 0
        if reusable - (turn.cached_tokens or 0) >= cache_misses.CACHE_MINIMUM:
            self._pi.hub.spawn(self._diagnose(turn, self._turns), "alerts")
        self._check_switch()

    def _check_switch(self) -> None:
        turn = self._warm
        before = self._route
        if turn is None or before is None or (turn.input_tokens or 0) < _LARGE_TOKENS:
            return
        after = self._next_route()
        cold_at = turn.started_at + _WARM_SECONDS
        change = _describe_change(before, after)
        if change is None or cold_at <= time.time():
            return

        tokens = turn.input_tokens or 0
        text = f"Switching to {change} loses the cache of {format_count(tokens)} tokens"
        price = context_price(self._pi, self._pi.session, tokens) if after.login else None
        if price:
            text += (
                f": the next turn costs about {format_dollars(price.uncached)}, "
                f"against {format_dollars(price.cached)} cached"
            )
        if price and after.login != "api_key":
            text += ", at API prices"
        text += ". Switch back before you send to keep it."
        details = {"tokens": tokens, "cost_usd": price.uncached if price else None}
        alert = Alert("cache_switch", text, self._pi.id, details)
        subject = f"switch {self._pi.id} {turn.started_at} {change}"
        self._warner.warn(subject, cold_at, alert, [self._pi])

    async def _diagnose(self, turn: Turn, number: int) -> None:
        hub = self._pi.hub
        await asyncio.sleep(_DIAGNOSIS_DELAY_SECONDS)
        await hub.service(Observer).catch_up()
        finding = cache_misses.explain(await hub.ledger.read(lambda db: tables.context(db, turn)))
        if finding is None or finding.cause not in _CURABLE:
            return
        misses = self._misses.setdefault(finding.cause, deque(maxlen=_REPEATS))
        misses.append(number)
        if len(misses) == _REPEATS and number - misses[0] < _RECENT_TURNS:
            self._warn_of_misses(finding)

    def _warn_of_misses(self, finding: Finding) -> None:
        what = finding.cause.replace("_", " ")
        text = f"The cache has missed {_REPEATS} times because of changes to the {what}"
        dollars = finding.details.get("lost_usd")
        if dollars:
            text += f", the last time for {format_dollars(dollars)} at API prices"
        text += ". An extension is the usual cause; /openai-why shows what changed."
        alert = Alert("cache_misses", text, self._pi.id, {"cause": finding.cause, "cost_usd": dollars})
        subject = f"misses {self._pi.id} {finding.cause}"
        self._warner.warn(subject, time.time() + _SESSION_SECONDS, alert, [self._pi])


def _describe_change(before: _Route, after: _Route) -> str | None:
    """What the session has switched to, if that has a cache of its own."""
    if after.model != before.model:
        return after.model
    if after.login != before.login:
        # Leaving the API key is worth its cache.
        return f"the {LOGIN_NAMES['api_key']}" if after.login == "api_key" else None
    if after.tier != before.tier:
        return tier_name(after.tier)
    return None
