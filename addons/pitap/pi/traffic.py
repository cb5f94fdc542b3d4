"""Compares what pi says of its requests with what the proxy saw of them."""

import re
from dataclasses import replace

from pitap.app.prices import costs
from pitap.pi.facts import Event
from pitap.pi.session import PiSession
from pitap.wire import wiring
from pitap.wire.turn import Exchange


class Traffic:
    """Matches one session's requests with the turns that the proxy saw."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._latest: Exchange | None = None
        # Whether the proxy has seen the request that pi is making. None when pi is making none.
        self._seen: bool | None = None
        pi.session.bypass = _cause_of_bypass(pi.environment)
        pi.listen(pi.hub.hooks.turn_started, self._started)
        pi.events.connect(self._take)

    @property
    def bypass(self) -> str | None:
        """Why the current model's requests do not pass through pitap, if they do not."""
        if self._pi.session.login is None:
            return None
        if self._pi.session.host in self._pi.settings.proxy.pass_through:
            return "its host is in proxy.pass_through"
        return self._pi.session.bypass

    def price_factor(self, response_id: str | None) -> float | None:
        """A response's cost as a multiple of what pi's catalog makes of it, where pi may have it wrong.

        None names the latest. pi goes by the echoed tier, which a subscription gives as `default`. It knows
        neither Ultrafast, nor each model's price for Fast, nor that of a 12-hour cache write.
        """
        exchange = self._latest
        if not exchange or self._pi.session.bypass or response_id not in (None, exchange.response_id):
            return None
        turn = exchange.turn
        if response_id is None and turn.model != self._pi.facts.model:
            return None
        if costs.billed_tier(turn) == "standard" and not turn.cache_write_12h_tokens:
            return None
        settings = self._pi.hub.settings.get()
        plain = replace(turn, tier_sent=None, tier_echoed=None, cache_write_12h_tokens=None)
        plain_cost = costs.cost(plain, settings)
        if turn.cost_usd is not None and plain_cost:
            return turn.cost_usd / plain_cost
        return costs.multiple(turn, settings)

    def _started(self, exchange: Exchange) -> None:
        if exchange.turn.session != self._pi.id or exchange.turn.kind != "turn":
            return
        self._latest = exchange
        self._seen = True
        self._pi.session.bypass = None

    def _take(self, event: Event) -> None:
        # The proxy's news and the bridge's come over two sockets, in either order. So a request counts
        # as unseen only when a whole answer has come with no sign of it since the answer before.
        if event.type == "request" and self._seen is None:
            self._seen = False
        elif event.type == "message_end" and event.role == "assistant":
            if self._seen is False and event.stop_reason not in ("error", "aborted"):
                self._note_unseen_request()
            self._seen = None

    def _note_unseen_request(self) -> None:
        session = self._pi.session
        if session.login and not session.bypass:
            session.bypass = "its last request went around the proxy"


def _cause_of_bypass(environment: dict[str, str]) -> str | None:
    """pi prefers the lower-case spellings, even when they are empty."""
    if not wiring.is_pitap_proxy(environment.get("https_proxy", environment.get("HTTPS_PROXY", ""))):
        return "HTTPS_PROXY does not lead to pitap"
    exempt = environment.get("no_proxy", environment.get("NO_PROXY", ""))
    if any(map(wiring.exempts_openai, re.split(r"[,\s]+", exempt))):
        return "NO_PROXY exempts OpenAI"
    return None
