"""Connects a running tool to the hub."""

import asyncio
import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pitap.app.hub import Hub
from pitap.store.tables import turns
from pitap.tools.kit import worker
from pitap.tools.kit.context import Context


@dataclass(kw_only=True)
class HubContext(Context):
    hub: Hub

    async def offload[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound = functools.partial(work, *args, **kwargs)
        return await asyncio.to_thread(lambda: worker.call(bound) if self.hub.daemon else bound())

    @contextmanager
    def recording(self, *, always: bool) -> Iterator[None]:
        """Put the call in the ledger, unless it ended before its request was sent."""
        turn, started = self.turn, time.monotonic()
        try:
            yield
            turn.outcome = turn.outcome or "completed"
        except asyncio.CancelledError:
            turn.outcome = turn.outcome or "cancelled"
            raise
        finally:
            turn.outcome = turn.outcome or "failed"
            turn.duration_ms = turn.duration_ms or round((time.monotonic() - started) * 1000, 1)
            if always or turn.host:
                self.hub.ledger.write(lambda db: turns.insert(db, turn))
