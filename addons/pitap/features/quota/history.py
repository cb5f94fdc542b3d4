"""Reads one quota window's stored readings as a series."""

import sqlite3
from typing import NamedTuple

from pitap.features.quota import tables
from pitap.features.quota.cycles import Cycle, Point, split_cycles
from pitap.features.quota.model import MAIN, Reading
from pitap.util.periods import Period

_OF_SERIES = "account = ? AND bucket = ? AND window_seconds = ?"


class Series(NamedTuple):
    """Names one window of one account."""

    account: str
    bucket: str
    seconds: int


def series(db: sqlite3.Connection) -> list[Series]:
    """The main windows that each account has at present, the most recently read account first."""
    return [
        Series(account, MAIN, window.seconds)
        for account, reading in reversed(tables.latest(db).items())
        for window in reading.windows
        if window.seconds
    ]


def points(db: sqlite3.Connection, of: Series, period: Period) -> list[Point]:
    """The readings of a period, oldest first."""
    query = (
        f"SELECT at, used_percent, reset_at FROM quota WHERE {_OF_SERIES} AND at >= ? AND at < ? ORDER BY at"
    )
    stored = [Point(*row) for row in db.execute(query, (*of, period.since, period.until))]
    # The last reading is missing from the history while it only repeats the one before.
    last = point_in(tables.latest(db).get(of.account), of)
    if last and last.at in period and (not stored or last.at > stored[-1].at):
        stored.append(last)
    return stored


def point_in(reading: Reading | None, of: Series) -> Point | None:
    """What a reading says of the window."""
    if reading is None or of.bucket not in reading.buckets:
        return None
    bucket = reading.buckets[of.bucket]
    for window in bucket.windows:
        if window.seconds == of.seconds:
            return Point(bucket.at, window.used_percent, window.reset_at)
    return None


def latest_cycle(db: sqlite3.Connection, of: Series, now: float) -> Cycle | None:
    """The readings since the window's last reset."""
    cycles = split_cycles(points(db, of, Period(now - of.seconds)), of.seconds)
    return cycles[-1] if cycles else None
