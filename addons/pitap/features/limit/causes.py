"""Finds out whether a limit made a request fail, and whether that limit has lifted."""

import time
from typing import NamedTuple

from pitap.app.hub import Hub
from pitap.backend.errors import Interrupted, Unreachable
from pitap.features.budget.gate import Budget, origin_of
from pitap.features.limit.model import Kind, Limit
from pitap.features.quota import spellings
from pitap.features.quota.service import Quota
from pitap.features.quota.watching import Watch
from pitap.pi.session import PiSession
from pitap.util.bounded import remember
from pitap.util.fields import member, name, parse_object
from pitap.wire.turn import Exchange

_KINDS: dict[str | None, Kind] = {
    "usage_limit_reached": "quota",
    "subscription_sharing_usage_limit_exceeded": "sign_in",
    "subscription_sharing_workplace_individual_usage_limit_exceeded": "sign_in",
}
_REMEMBERED_SESSIONS = 1000
# After a relapse, the least wait before the next request. It doubles with each further one.
_FIRST_BACKOFF_SECONDS = 15
_LONGEST_BACKOFF_SECONDS = 900


class _Refusal(NamedTuple):
    """The service's word that an allowance is used up."""

    kind: Kind
    account: str | None
    lifts_at: float | None


class Causes:
    """Knows the limits of the service from its errors, and the user's own from the budget."""

    def __init__(self, hub: Hub) -> None:
        self._quota = hub.service(Quota)
        self._watch = hub.service(Watch)
        self._budget = hub.service(Budget)
        # By session, until pi asks about it or sends another request.
        self._refusals: dict[str | None, _Refusal] = {}

    def note_request(self, exchange: Exchange) -> None:
        if exchange.turn.kind == "turn":
            self._refusals.pop(exchange.origin.session, None)

    def note_error(self, exchange: Exchange, data: bytes) -> None:
        """Take an `error` or `response.failed` event."""
        event = parse_object(data)
        error = member(event, "error") or member(member(event, "response"), "error") or event
        kind = _KINDS.get(name(error.get("type"))) or _KINDS.get(name(error.get("code")))
        if kind is None or exchange.turn.kind != "turn":
            return
        now = time.time()
        headers = {key.lower(): value for key, value in exchange.response_headers}
        lifts_at = spellings.reset_time(error, now) or spellings.moment_after(headers.get("retry-after"), now)
        refusal = _Refusal(kind, exchange.origin.account, lifts_at)
        remember(self._refusals, exchange.origin.session, refusal, _REMEMBERED_SESSIONS)

    def identify(self, pi: PiSession) -> Limit | None:
        """The limit behind a session's failed request, if it was one."""
        session = pi.session
        login = session.login
        refusal = self._refusals.pop(pi.id, None)
        if login is None:
            return None

        def limit(kind: Kind, headline: str, account: str | None, lifts_at: float | None) -> Limit:
            provider = pi.facts.provider
            return Limit(kind, headline, login, account, provider, pi.facts.model, time.time(), lifts_at)

        if refusal and refusal.kind == "sign_in":
            return limit("sign_in", "The ChatGPT sign-in's limit is reached", None, refusal.lifts_at)
        if refusal and refusal.account:
            allowance = self._quota.allowance(refusal.account, session.model)
            if allowance is None:
                return limit("quota", "The usage limit is reached", refusal.account, refusal.lifts_at)
            headline = f"The {allowance.limit_name} limit is reached"
            return limit("quota", headline, refusal.account, allowance.lifts_at or refusal.lifts_at)
        stop = self._budget.stop(origin_of(session, login))
        if stop:
            return limit(
                "budget", f"Your budget is reached ({stop.gauge})", session.account, stop.gauge.until
            )
        return None

    async def look(self, pi: PiSession, limit: Limit) -> None:
        """Bring up to date what `has_lifted` goes by. It asks the service only when that is due."""
        if limit.login == "codex" and limit.account:
            await self._watch.look(limit.account, limit.model)
        if limit.kind == "budget":
            await self._budget.catch_up(origin_of(pi.session, limit.login))

    def has_lifted(self, pi: PiSession, limit: Limit) -> bool:
        """Whether a request is likely to get through now."""
        now = time.time()
        if now < limit.seen_at + _backoff(limit.relapses):
            return False
        if limit.kind == "budget":
            return self._budget.allows(origin_of(pi.session, limit.login))
        is_due = limit.lifts_at is not None and limit.lifts_at <= now
        if limit.kind == "sign_in":
            return is_due
        allowance = self._quota.allowance(limit.account, limit.model)
        if allowance and allowance.at > limit.seen_at and not allowance.reached:
            return True
        # Where the endpoint refuses to say, the time has to do. Without a network, a request would fail too.
        problem = self._quota.problems.get(limit.account or "")
        return is_due and problem is not None and not isinstance(problem, Unreachable | Interrupted)


def _backoff(relapses: int) -> float:
    if not relapses:
        return 0
    return min(_FIRST_BACKOFF_SECONDS << (relapses - 1), _LONGEST_BACKOFF_SECONDS)
