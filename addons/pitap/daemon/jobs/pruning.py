"""Deletes old ledger rows, once a day."""

import sqlite3
import time

from pitap.app.hub import Hub

_DAY = 86400
# A gap this long between turns may be a wrong clock, until turns have gone on for the trial's length.
_SUSPECT_GAP = 30 * _DAY
_TRIAL = 7 * _DAY


def start(hub: Hub) -> None:
    hub.every(_DAY, lambda: prune(hub), "pruning")


async def prune(hub: Hub) -> None:
    # The first read also creates the ledger, before a turn has to wait for it.
    present = await hub.ledger.read(_trusted_time)
    days = hub.settings.get().history.keep_days
    if present and days and not hub.settings.hold("history.keep_days"):
        hub.ledger.prune(present - days * _DAY)


def _trusted_time(db: sqlite3.Connection) -> float | None:
    """The time from which ages count: that of the newest turn, unless the clock may have jumped to it."""
    newest = _newest_turn(db, time.time())
    if newest is None:
        return None
    before_trial = _newest_turn(db, newest - _TRIAL)
    if before_trial is not None and newest - before_trial > _SUSPECT_GAP:
        return before_trial
    return newest


def _newest_turn(db: sqlite3.Connection, until: float) -> float | None:
    query = "SELECT max(started_at) FROM turns WHERE started_at <= ?"
    newest: float | None = db.execute(query, (until,)).fetchone()[0]
    return newest
