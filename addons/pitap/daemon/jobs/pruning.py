"""Deletes old ledger rows, once a day."""

import asyncio
import sqlite3
import time

from pitap.app.hub import Hub

_DAY = 86400


def start(hub: Hub) -> None:
    hub.spawn(_prune_daily(hub), "pruning")


async def _prune_daily(hub: Hub) -> None:
    while True:
        # This first read also creates the ledger, before a turn has to wait for it.
        newest = await hub.ledger.read(_settled_time)
        if newest and (days := hub.settings.get().history.keep_days):
            hub.ledger.prune(min(time.time(), newest) - days * _DAY)
        await asyncio.sleep(_DAY)


def _settled_time(db: sqlite3.Connection) -> float | None:
    """When the newest turn began. Ages count from there, so a clock that jumps ahead deletes nothing."""
    newest: float | None = db.execute("SELECT max(started_at) FROM turns").fetchone()[0]
    return newest
