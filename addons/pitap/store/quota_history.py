"""Reads one quota window's stored readings as a series."""

import sqlite3
from typing import NamedTuple

from pitap.core.insight import meter
from pitap.core.insight.meter import Cycle, Point
from pitap.core.insight.periods import Period
from pitap.core.quota import MAIN
from pitap.store.tables import quota

_OF_SERIES = "account = ? AND bucket = ? AND window_seconds = ?"


class Series(NamedTuple):
    account: str
    bucket: str
    seconds: int


def series(db: sqlite3.Connection) -> list[Series]:
    """The main windows that each account has at present, the most recently read account first."""
    return [
        Series(account, MAIN, window.seconds)
        for account, reading in reversed(quota.latest(db).items())
        for window in reading.windows
        if window.seconds
    ]


def points(db: sqlite3.Connection, of: Series, period: Period) -> list[Point]:
    query = (
        f"SELECT at, used_percent, reset_at FROM quota WHERE {_OF_SERIES} AND at >= ? AND at < ? ORDER BY at"
    )
    return [Point(*row) for row in db.execute(query, (*of, period.since, period.until))]


def latest_cycle(db: sqlite3.Connection, of: Series, now: float, *newest: Point) -> Cycle | None:
    """`newest` is a reading that may not be stored, as repeats are not."""
    stored = points(db, of, Period(now - of.seconds))
    unstored = [point for point in newest if not stored or point.at > stored[-1].at]
    return next(reversed(meter.cycles(stored + unstored, of.seconds)), None)
