"""Gives each warning once: outside pi when it arises, and in pi when one is there to show it."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from pitap.app.hub import Hub
from pitap.app.signals import Alert
from pitap.pi.session import PiSession
from pitap.util.files import write_atomically

_OUTSIDE = "outside"
# The modes of pi that can show a notice. Each is told by itself, so that a sub-agent does not use one up.
_MODES = ("tui", "rpc")


class Warner:
    """Remembers what has been said in a file, so that a new daemon does not say it again."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._path = hub.paths.state / "warnings.json"
        self._saving = asyncio.Lock()
        # When each may be said again, by its subject and where it was said.
        self._told_until: dict[str, float] = {}
        # The worst that a lost file does is to repeat a warning.
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._told_until = msgspec.json.decode(self._path.read_bytes(), type=dict[str, float])

    def warn(self, subject: str, until: float, alert: Alert, sessions: Iterable[PiSession]) -> None:
        """Say it wherever it has not been said. It then counts as said until the given time."""
        if not self._hub.settings.get().alerts.warnings:
            return
        able = [pi for pi in sessions if pi.start.mode in _MODES]
        places = {_OUTSIDE, *(pi.start.mode for pi in able)}
        new = {place for place in places if self._told_until.get(f"{subject} {place}", 0) <= time.time()}
        if not new:
            return
        for place in new:
            self._told_until[f"{subject} {place}"] = until
        self._hub.spawn(self._save(), "alerts")
        for pi in able:
            if pi.start.mode in new:
                pi.notify(alert.text, "warning")
        if _OUTSIDE in new:
            self._hub.hooks.alert.send(alert)

    def forget(self, subject: str) -> None:
        """Let a warning be given again, because its cause has gone."""
        keys = [f"{subject} {place}" for place in (_OUTSIDE, *_MODES)]
        removed = [self._told_until.pop(key) for key in keys if key in self._told_until]
        if removed:
            self._hub.spawn(self._save(), "alerts")

    async def _save(self) -> None:
        async with self._saving:
            now = time.time()
            self._told_until = {key: until for key, until in self._told_until.items() if until > now}
            await asyncio.to_thread(write_atomically, self._path, msgspec.json.encode(self._told_until))
