"""Keeps the sessions' own tiers on disk, so that a restart of the daemon does not change what they spend."""

import asyncio
import time

import msgspec

from pitap.app.hub import Hub
from pitap.core.session import Session
from pitap.core.settings.tier import Tier
from pitap.pi.attached import Attached, Bridges
from pitap.store.files import write_atomically

# For sessions whose end the daemon never saw.
_KEPT_SECONDS = 30 * 86400


class _Kept(msgspec.Struct):
    tier: Tier
    until: float | None
    chosen_at: float


def start(hub: Hub) -> None:
    Keeper(hub)


class Keeper:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._path = hub.paths.state / "session-tiers.json"
        self._writing = asyncio.Lock()
        self._kept = {
            name: kept for name, kept in self._read().items() if time.time() - kept.chosen_at < _KEPT_SECONDS
        }
        # Restored now, because a request can come before its bridge has reconnected.
        for name, kept in self._kept.items():
            session = hub.sessions.touch(name)
            session.tier, session.tier_until, session.last_seen = kept.tier, kept.until, 0
        # Sessions whose tier has outlasted the connection of the pi that had it.
        self._orphaned = set(self._kept)
        hub.signals.session_changed.connect(self._changed)
        hub.service(Bridges).attached.connect(self._attached)

    def _read(self) -> dict[str, _Kept]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Kept])
        except FileNotFoundError:
            return {}
        except msgspec.DecodeError as error:
            self._hub.faults.report("session tiers", f"{self._path} is unreadable, and is ignored: {error}")
            return {}

    def _attached(self, pi: Attached) -> None:
        # A pi that has just started is not the one that chose this tier: that one ended unseen.
        if pi.id in self._orphaned and pi.start.reason not in ("reconnect", "reload") and not pi.start.fast:
            pi.session.tier = pi.session.tier_until = None
            self._hub.signals.session_changed.send(pi.session)
        self._orphaned.discard(pi.id)
        pi.ended.connect(lambda: self._ended(pi.session))

    def _ended(self, session: Session) -> None:
        if session.tier and not session.attached:
            self._orphaned.add(session.id)

    def _changed(self, session: Session) -> None:
        kept = self._kept.get(session.id)
        if (session.tier, session.tier_until) == ((kept.tier, kept.until) if kept else (None, None)):
            return
        self._orphaned.discard(session.id)
        self._kept.pop(session.id, None)
        if session.tier:
            self._kept[session.id] = _Kept(session.tier, session.tier_until, time.time())
        self._hub.spawn(self._write(), "session tiers")

    async def _write(self) -> None:
        async with self._writing:
            await asyncio.to_thread(write_atomically, self._path, msgspec.json.encode(self._kept))
