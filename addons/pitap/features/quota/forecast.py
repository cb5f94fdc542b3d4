"""Whether a quota window lasts until its reset, at the recent pace."""

import time
from dataclasses import dataclass

from pitap.features.quota.cycles import Cycle
from pitap.util.periods import soon

_DAY = 86400
_FEWEST_READINGS = 3
# So much use that waiting for a longer view would mean warning too late, and the view that will then do.
_HEAVY_PERCENT = 25
_HEAVY_SECONDS = 15 * 60
# Readings come in whole points, so a rise can be off by this much.
_ROUNDING_PERCENT = 1


@dataclass(frozen=True)
class Forecast:
    """A window's recent pace, and where it leads."""

    percent_per_hour: float
    # None when the window lasts until its reset.
    runs_out_at: float | None

    def text(self, now: float | None = None) -> str:
        if self.runs_out_at is None:
            return "lasts until reset"
        return f"runs out {soon(self.runs_out_at, now or time.time())}"


def forecast(cycle: Cycle, window_seconds: float, now: float) -> Forecast | None:
    """Extend the recent pace to the reset. None with too little to go by, or nothing left to forecast."""
    shortest_view = window_seconds / 20
    lookback = window_seconds / 4
    if window_seconds > 2 * _DAY:
        # People sleep: the pace of a window of days is taken over whole days, not over one busy morning.
        shortest_view = _DAY
        lookback = 3 * _DAY
    earlier = sum(point.at <= now - lookback for point in cycle.points)
    first = cycle.points[max(0, earlier - 1)]
    last = cycle.points[-1]
    if cycle.reset_at is None or cycle.reset_at <= now or last.used >= 100 or last.at < now - lookback:
        return None

    rise = last.used - first.used
    watched = last.at - first.at
    if rise >= _HEAVY_PERCENT:
        shortest_view = _HEAVY_SECONDS
    if len(cycle.points) < _FEWEST_READINGS or watched < shortest_view:
        return None

    elapsed = max(watched, now - first.at)
    left = 100 - last.used
    until_reset = cycle.reset_at - now
    if rise <= _ROUNDING_PERCENT and (rise + _ROUNDING_PERCENT) / elapsed * until_reset > left:
        # The verdict would rest on rounding alone.
        return None
    pace = rise / elapsed
    hourly = round(pace * 3600, 3)
    if pace * until_reset <= left:
        return Forecast(hourly, None)
    return Forecast(hourly, now + left / pace)
