"""The quota windows, and their readings over time as a curve."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from pitap.features.quota import history, tables
from pitap.features.quota.cycles import Point
from pitap.features.quota.model import MAIN, Window
from pitap.util.periods import Period

_DAY_SECONDS = 86400
_SHORTEST_SPAN_SECONDS = 600


@dataclass
class Curve:
    """One window of one account."""

    # Empty unless there are several accounts.
    account: str
    window: Window
    # True if the window has reset since it was last read.
    is_stale: bool
    since: float
    # The corners of a stepped line in a square of 100, for SVG.
    corners: list[str]


def curves(db: sqlite3.Connection, now: float) -> list[Curve]:
    """The main windows, with those of the most recently read account first."""
    readings = tables.latest(db)
    found = []
    for account, reading in reversed(readings.items()):
        label = ""
        if len(readings) > 1:
            label = reading.masked_email or account[:8]
        for window in reading.windows:
            if window.seconds:
                series = history.Series(account, MAIN, window.seconds)
                found.append(_curve(db, series, window, label, now))
    return found


def _curve(db: sqlite3.Connection, series: history.Series, window: Window, label: str, now: float) -> Curve:
    since = now - max(series.seconds, _DAY_SECONDS)
    readings = history.points(db, series, Period(since))
    if readings:
        since = min(readings[0].at, now - _SHORTEST_SPAN_SECONDS)
    is_stale = window.reset_at is not None and window.reset_at < now
    corners = [
        f"{100 * (at - since) / (now - since):.2f},{100 - used:.1f}" for at, used in _steps(readings, now)
    ]
    return Curve(label, window, is_stale, since, corners)


def _steps(readings: list[Point], now: float) -> Iterator[tuple[float, float]]:
    """The corners of the line. A reading holds until the next, or until its window resets."""
    ends = [*(reading.at for reading in readings[1:]), now]
    for reading, next_at in zip(readings, ends, strict=False):
        end = max(reading.at, min(next_at, reading.reset_at or next_at))
        used = min(reading.used, 100)
        yield reading.at, used
        yield end, used
        if end < next_at:
            yield end, 0
            yield next_at, 0
