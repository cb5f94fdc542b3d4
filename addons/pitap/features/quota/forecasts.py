"""Whether each quota window lasts until its reset."""

import time
from dataclasses import dataclass

from pitap.app.hub import Hub
from pitap.app.signals import Signal
from pitap.features.quota import history
from pitap.features.quota.cycles import Cycle, Point
from pitap.features.quota.forecast import Forecast, forecast
from pitap.features.quota.history import Series
from pitap.features.quota.service import Quota

# A pace also changes by mere waiting.
_REREAD_SECONDS = 60


@dataclass(frozen=True)
class _Outlook:
    """A forecast, with the reading that it was worked out for."""

    at: float
    used: float
    cycle: Cycle | None
    forecast: Forecast | None

    def holds_for(self, newest: Point) -> bool:
        return self.used == newest.used and 0 <= time.time() - self.at < _REREAD_SECONDS


class Forecasts:
    """Works out each window's forecast from its stored readings, and keeps it for a minute."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._outlooks: dict[Series, _Outlook] = {}
        self._updating: set[Series] = set()
        # Sent with the account when `cached` has something else to give.
        self.changed = Signal[[str]](hub.faults)

    async def of(self, account: str, bucket: str, window_seconds: int | None) -> Forecast | None:
        """The window's forecast, if there is enough to go by."""
        outlook = await self._current(Series(account, bucket, window_seconds or 0))
        return outlook.forecast if outlook else None

    async def cycle(self, account: str, bucket: str, window_seconds: int | None) -> Cycle | None:
        """The window's readings since its last reset."""
        outlook = await self._current(Series(account, bucket, window_seconds or 0))
        return outlook.cycle if outlook else None

    def cached(self, account: str, bucket: str, window_seconds: int | None) -> Forecast | None:
        """The last forecast, for drawing. One that is out of date is worked out again in the background."""
        series = Series(account, bucket, window_seconds or 0)
        newest = self._newest(series)
        if newest is None:
            return None
        outlook = self._outlooks.get(series)
        if not (outlook and outlook.holds_for(newest)) and series not in self._updating:
            self._updating.add(series)
            task = self._hub.spawn(self._current(series), "forecast")
            task.add_done_callback(lambda _: self._updating.discard(series))
        # Less used than before means a reset, and the old forecast must not outlive that.
        if outlook is None or newest.used < outlook.used:
            return None
        return outlook.forecast

    def _newest(self, series: Series) -> Point | None:
        return history.point_in(self._quota.latest(series.account), series)

    async def _current(self, series: Series) -> _Outlook | None:
        newest = self._newest(series)
        if newest is None:
            return None
        before = self._outlooks.get(series)
        if before and before.holds_for(newest):
            return before
        now = time.time()
        cycle = await self._hub.ledger.read(lambda db: history.latest_cycle(db, series, now))
        expected = forecast(cycle, series.seconds, now) if cycle else None
        outlook = _Outlook(now, newest.used, cycle, expected)
        self._outlooks[series] = outlook
        if outlook.forecast != (before and before.forecast):
            self.changed.send(series.account)
        return outlook
