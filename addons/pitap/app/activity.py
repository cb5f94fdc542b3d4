"""Whether the daemon has work in hand, so that it can be replaced at a moment when it has none."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pitap.app.hub import Hub
from pitap.app.turns import Turns

# For the last answer to reach its client, and for a request that is on its way in to begin.
_SETTLE_SECONDS = 0.25
# How long a request that was announced is waited for.
_ANNOUNCED_SECONDS = 2


class Activity:
    """The turns, the announced requests and the other work that a restart must not cut.

    Nothing is held up while a restart waits: one slow turn would otherwise stall every other session.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._other_work = 0
        self._announced_until = 0.0
        self._work_ended = asyncio.Event()
        self._deciding = asyncio.Lock()
        hub.hooks.turn_started.connect(self._forget_announcement)
        hub.hooks.turn_ended.connect(lambda _: self._work_ended.set())

    @contextmanager
    def working(self) -> Iterator[None]:
        """Mark work that is not a turn."""
        self._other_work += 1
        try:
            yield
        finally:
            self._other_work -= 1
            self._work_ended.set()

    async def announce_request(self) -> None:
        """Stay for a request that is about to be sent, unless the daemon is stopping by then."""
        async with self._deciding:
            self._announced_until = time.monotonic() + _ANNOUNCED_SECONDS

    async def stop_if_idle(self) -> bool:
        """Have the daemon stop, unless it has work. Returns whether it is stopping."""
        async with self._deciding:
            if self._is_busy():
                return False
            await asyncio.sleep(_SETTLE_SECONDS)
            if self._is_busy():
                return False
            self._hub.stopping.set()
            return True

    async def stop_when_idle(self) -> None:
        """Have the daemon stop at the first moment without work, such as between two turns of a task."""
        while not await self.stop_if_idle():
            self._work_ended.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLE_SECONDS):
                    await self._work_ended.wait()

    def _is_busy(self) -> bool:
        if self._other_work or self._hub.service(Turns).in_flight:
            return True
        return time.monotonic() < self._announced_until

    def _forget_announcement(self, _: object) -> None:
        self._announced_until = 0
