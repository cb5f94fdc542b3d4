"""The quota windows, and their readings over time as a curve."""

import sqlite3
from dataclasses import dataclass

from pitap.features.quota import history, tables
from pitap.features.quota.cycles import Point
from pitap.features.quota.model import MAIN, Window
from pitap.util.periods import Period

_SHORTEST_SPAN_SECONDS = 86400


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
    points: str


def curves(db: sqlite3.Connection, now: float) -> list[Curve]:
    """The main windows, with those of the most recently read account first."""
    readings = tables.latest(db)
    found = []
    for account, reading in reversed(readings.items()):
        label = ""
        if len(readings) > 1:
            label = reading.masked_email or account[:8]
        for window in reading.windows:
            if not window.seconds:
                continue
            period = Period(now - max(window.seconds, _SHORTEST_SPAN_SECONDS), now)
            points = _steps(history.points(db, history.Series(account, MAIN, window.seconds), period), period)
            is_stale = window.reset_at is not None and window.reset_at < now
            found.append(Curve(label, window, is_stale, period.since, points))
    return found


def _steps(readings: list[Point], period: Period) -> str:
    def corner(at: float, used: float) -> str:
        return f"{100 * (at - period.since) / period.seconds:.2f},{100 - min(used, 100):.1f}"

    if not readings:
        return ""
    corners = [corner(readings[0].at, 0)]
    ends = [*(reading.at for reading in readings[1:]), period.until]
    for reading, next_at in zip(readings, ends, strict=True):
        # A reading holds until the next one, or until its window resets.
        end = max(reading.at, min(next_at, reading.reset_at or next_at))
        corners += [corner(reading.at, reading.used), corner(end, reading.used)]
        if end < next_at:
            corners += [corner(end, 0), corner(next_at, 0)]
    return " ".join(corners)
