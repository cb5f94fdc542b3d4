"""Decides when to ask for quota: only for an active pi, and only when its traffic has brought none."""

import time
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.backend.errors import EdgeBlocked
from pitap.features.quota.footer import is_shown
from pitap.features.quota.model import IMAGES, Reading
from pitap.features.quota.service import Quota
from pitap.util.errors import PitapError

# A pi without the bridge cannot say that it has quit, so it counts as active this long after a turn.
ACTIVE_SECONDS = 300
LONGEST_PAUSE_SECONDS = 900
LONGEST_STEP = 5


class Poller:
    """Refreshes stale readings, and backs off while the endpoint fails."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._callers = hub.service(Backend).credentials.callers
        self._asked_at: dict[str, float] = {}
        self._failures: dict[str, int] = {}

    async def step(self) -> float:
        """Start the refreshes that are due, and return the seconds until the next look."""
        await self._quota.restore()
        now = time.time()
        settings = self._hub.settings.get().usage
        if settings.poll:
            for account in self.due(now, settings.poll_seconds):
                self._asked_at[account] = now
                self._hub.spawn(self._refresh(account), "quota")
        return min(LONGEST_STEP, settings.poll_seconds / 4)

    def due(self, now: float, interval: float) -> set[str]:
        """The accounts to ask about. `interval` is the age at which a reading is stale."""
        accounts = {
            session.account
            for session in self._hub.sessions
            if self._waits(session, now, interval) or self._needs_cap(session, now, interval)
        }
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

    def _needs_cap(self, session: Session, now: float, interval: float) -> bool:
        """Whether an active session may be spending from a credit cap, which its turns never report."""
        reading = self._quota.latest(session.account)
        if not reading or not reading.cap_is_stale(now, interval):
            return False
        if session.login != "codex" or now - session.last_seen >= ACTIVE_SECONDS:
            return False
        return session.client == "pi" or self._callers.ever_stored(session.account or "")

    def _is_stale(self, account: str, now: float, interval: float) -> bool:
        reading = self._quota.latest(account)
        if reading and _has_reset_since(reading, self._asked_at.get(account, 0), now):
            return True
        if reading and reading.is_fresh(now, interval):
            return False
        pause = max(interval, self._backoff(account, interval))
        return not 0 <= now - self._asked_at.get(account, 0) < pause

    def _backoff(self, account: str, interval: float) -> float:
        problem = self._quota.problems.get(account)
        if problem is None:
            return 0
        if isinstance(problem, EdgeBlocked):
            return LONGEST_PAUSE_SECONDS
        return min(interval * 2.0 ** self._failures.get(account, 0), LONGEST_PAUSE_SECONDS)

    async def _refresh(self, account: str) -> None:
        if account in self._quota.problems:
            self._failures[account] = min(self._failures.get(account, 0) + 1, 10)
        else:
            self._failures[account] = 0
        # A failure is kept in `problems`, where the footer and `status` find it.
        with suppress(PitapError):
            await self._quota.refresh(account)


def _has_reset_since(reading: Reading, asked_at: float, now: float) -> bool:
    """Whether a window has turned over since it was last read or asked about."""
    return any(
        max(bucket.at, asked_at) < moment <= now
        for bucket in reading.buckets.values()
        if bucket.id != IMAGES
        for moment in bucket.reset_times
    )
