"""Whether each quota window lasts until its reset."""

import time
from dataclasses import dataclass

from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.signals import Signal
from pitap.core.insight.forecast import Forecast, forecast
from pitap.core.insight.meter import Cycle, Point
from pitap.store import quota_history
from pitap.store.quota_history import Series

# A pace also changes by mere waiting.
_REREAD_SECONDS = 60


@dataclass(frozen=True)
class _Known:
    at: float
    used: float
    cycle: Cycle | None
    forecast: Forecast | None


class Forecasts:
    """None means that the forecast is hidden."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._known: dict[Series, _Known] = {}
        self._reading: set[Series] = set()
        # Sent with the account when `cached` has something else to give.
        self.changed = Signal[[str]](hub.faults)

    async def of(self, account: str, bucket: str, window_seconds: int | None) -> Forecast | None:
        known = await self._current(Series(account, bucket, window_seconds or 0))
        return known.forecast if known else None

    async def cycle(self, account: str, bucket: str, window_seconds: int | None) -> Cycle | None:
        """The window's readings since its last reset."""
        known = await self._current(Series(account, bucket, window_seconds or 0))
        return known.cycle if known else None

    def cached(self, account: str, bucket: str, window_seconds: int | None) -> Forecast | None:
        """At once, for drawing. One that is out of date is worked out again in the background."""
        series = Series(account, bucket, window_seconds or 0)
        newest, known = self._newest(series), self._known.get(series)
        if newest is None:
            return None
        if not _holds(known, newest) and series not in self._reading:
            self._reading.add(series)
            task = self._hub.spawn(self._current(series), "forecast")
            task.add_done_callback(lambda _: self._reading.discard(series))
        # Less used than before means a reset, and the old forecast must not outlive that.
        return known.forecast if known and newest.used >= known.used else None

    def _newest(self, series: Series) -> Point | None:
        return quota_history.point_in(self._quota.latest(series.account), series)

    async def _current(self, series: Series) -> _Known | None:
        newest, before, now = self._newest(series), self._known.get(series), time.time()
        if newest is None or _holds(before, newest):
            return newest and before
        cycle = await self._hub.ledger.read(lambda db: quota_history.latest_cycle(db, series, now))
        known = _Known(now, newest.used, cycle, forecast(cycle, series.seconds, now) if cycle else None)
        self._known[series] = known
        if known.forecast != (before and before.forecast):
            self.changed.send(series.account)
        return known


def _holds(known: _Known | None, newest: Point) -> bool:
    return known is not None and known.used == newest.used and 0 <= time.time() - known.at < _REREAD_SECONDS
