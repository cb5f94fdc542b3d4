"""Whether a quota window lasts until its reset, at the recent pace."""

import time
from dataclasses import dataclass

from pitap.core.insight.meter import Cycle
from pitap.core.insight.periods import soon

_DAY = 86400
_SHORTEST = 15 * 60
_FEWEST_READINGS = 3
# So much use that waiting for a longer view would mean warning too late.
_HEAVY = 25
# Readings come in whole points, so a rise can be off by this much.
_ROUNDING = 1


@dataclass(frozen=True)
class Forecast:
    percent_per_hour: float
    # None when the window lasts until its reset.
    runs_out_at: float | None

    def text(self, now: float | None = None) -> str:
        if self.runs_out_at is None:
            return "lasts until reset"
        return f"runs out {soon(self.runs_out_at, time.time() if now is None else now)}"


def forecast(cycle: Cycle, window_seconds: float, now: float) -> Forecast | None:
    """None while there is too little to go by, and when nothing is left to forecast."""
    # People sleep: the pace of a window of days is taken over whole days, not over one busy morning.
    enough, lookback = (
        (_DAY, 3 * _DAY) if window_seconds > 2 * _DAY else (window_seconds / 20, window_seconds / 4)
    )
    earlier = sum(point.at <= now - lookback for point in cycle.points)
    points = cycle.points[max(0, earlier - 1) :]
    first, last = points[0], points[-1]
    if cycle.reset_at is None or cycle.reset_at <= now or last.used >= 100 or last.at < now - lookback:
        return None
    rise, watched = last.used - first.used, last.at - first.at
    if len(cycle.points) < _FEWEST_READINGS or watched < (_SHORTEST if rise >= _HEAVY else enough):
        return None
    elapsed, left, remaining = max(watched, now - first.at), 100 - last.used, cycle.reset_at - now
    if rise <= _ROUNDING and (rise + _ROUNDING) / elapsed * remaining > left:
        # The verdict would rest on rounding alone.
        return None
    pace = rise / elapsed
    return Forecast(round(pace * 3600, 3), now + left / pace if pace * remaining > left else None)
