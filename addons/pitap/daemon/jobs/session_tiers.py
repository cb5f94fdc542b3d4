"""Carries a session's tier over a restart of the daemon."""

import asyncio
import time

import msgspec

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.settings.tier import Tier
from pitap.util.files import write_atomically

# For sessions whose end the daemon never saw.
_KEPT_SECONDS = 30 * 86400


class _SavedTier(msgspec.Struct):
    tier: Tier
    until: float | None
    chosen_at: float


def start(hub: Hub) -> None:
    SessionTierFile(hub)


class SessionTierFile:
    """A copy of each session's own tier, read once at the start and written after each change."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._path = hub.paths.state / "session-tiers.json"
        self._writing = asyncio.Lock()
        self._saved: dict[str, _SavedTier] = {}
        # Restored now, because a request can come before its bridge has reconnected.
        for session_id, saved in self._read().items():
            if time.time() - saved.chosen_at < _KEPT_SECONDS:
                self._restore(session_id, saved)
        hub.hooks.session_changed.connect(self._changed)

    def _read(self) -> dict[str, _SavedTier]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, _SavedTier])
        except FileNotFoundError:
            return {}
        except msgspec.DecodeError as error:
            self._hub.faults.report("session tiers", f"{self._path} is unreadable, and is ignored: {error}")
            return {}

    def _restore(self, session_id: str, saved: _SavedTier) -> None:
        self._saved[session_id] = saved
        session = self._hub.sessions.touch(session_id)
        session.tier = saved.tier
        session.tier_until = saved.until
        session.last_seen = 0

    def _changed(self, session: Session) -> None:
        if self._is_saved(session):
            return
        if session.tier:
            self._saved[session.id] = _SavedTier(session.tier, session.tier_until, time.time())
        else:
            del self._saved[session.id]
        self._hub.spawn(self._write(), "session tiers")

    def _is_saved(self, session: Session) -> bool:
        saved = self._saved.get(session.id)
        if saved is None:
            return session.tier is None
        return saved.tier == session.tier and saved.until == session.tier_until

    async def _write(self) -> None:
        async with self._writing:
            await asyncio.to_thread(write_atomically, self._path, msgspec.json.encode(self._saved))
