"""Decides when to ask for quota: only for an active pi, and only when its traffic has brought none."""

from contextlib import suppress

from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.quota.footer import is_shown
from pitap.backend.errors import EdgeBlocked
from pitap.core.errors import PitapError
from pitap.core.session import Session

# A pi without the bridge cannot say that it has quit, so it counts as active this long after a turn.
ACTIVE_SECONDS = 300
LONGEST_PAUSE = 900
_LONGEST_STEP = 5


class Poller:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._asked_at: dict[str, float] = {}
        self._failures: dict[str, int] = {}

    def step(self, now: float) -> float:
        """Start the refreshes that are due, and return the seconds until the next look."""
        settings = self._hub.settings.get().usage
        if settings.poll:
            for account in self.due(now, settings.poll_seconds):
                self._asked_at[account] = now
                self._hub.spawn(self._refresh(account), "quota")
        return min(_LONGEST_STEP, settings.poll_seconds / 4)

    def due(self, now: float, interval: float) -> set[str]:
        accounts = {session.account for session in self._hub.sessions if self._waits(session, now, interval)}
        if None in accounts:
            accounts.add(self._quota.logged_in_account())
        return {account for account in accounts if account and self._is_stale(account, now, interval)}

    def _waits(self, session: Session, now: float, interval: float) -> bool:
        """Whether this is an active pi with no turn that is about to bring a reading."""
        if session.client != "pi":
            return False
        if not session.attached and not interval <= now - session.last_seen < ACTIVE_SECONDS:
            return False
        turn = session.in_flight.turn if session.in_flight else None
        if turn and turn.login == "codex" and now - turn.started_at < interval:
            return False
        return is_shown(self._hub, session)

    def _is_stale(self, account: str, now: float, interval: float) -> bool:
        reading, problem = self._quota.latest(account), self._quota.problems.get(account)
        if reading and reading.is_fresh(now, interval):
            return False
        pause = interval
        if problem:
            backoff = (
                LONGEST_PAUSE
                if isinstance(problem, EdgeBlocked)
                else interval * 2 ** self._failures.get(account, 0)
            )
            pause = max(interval, min(backoff, LONGEST_PAUSE))
        return not 0 <= now - self._asked_at.get(account, 0) < pause

    async def _refresh(self, account: str) -> None:
        again = account in self._quota.problems
        self._failures[account] = min(self._failures.get(account, 0) + 1, 10) if again else 0
        # A failure is kept in `problems`, where the footer and `status` find it.
        with suppress(PitapError):
            await self._quota.refresh(account)
