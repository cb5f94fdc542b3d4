"""Stretches of time, in the days of the local clock."""

import math
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from pitap.util.errors import UsageError
from pitap.util.text import parse_duration

_DAYS_BACK = {"today": 0, "yesterday": 1}


@dataclass(frozen=True)
class Period:
    """The time from `since` up to `until`, both in seconds since the epoch."""

    since: float = 0.0
    until: float = math.inf

    def __contains__(self, moment: float) -> bool:
        return self.since <= moment < self.until

    def __and__(self, other: Period) -> Period:
        return Period(max(self.since, other.since), min(self.until, other.until))

    @property
    def seconds(self) -> float:
        return max(0.0, self.until - self.since)

    def __str__(self) -> str:
        bounds = []
        if self.since > 0:
            bounds.append(f"since {_clock(self.since)}")
        if self.until < math.inf:
            bounds.append(f"before {_clock(self.until)}")
        return " ".join(bounds) or "on record"


def local(moment: float) -> datetime:
    return datetime.fromtimestamp(moment).astimezone()


def day_of(moment: float, days_back: int = 0) -> Period:
    """The local day that holds a moment, or an earlier one."""
    return _day(local(moment).date() - timedelta(days_back))


def _day(day: date) -> Period:
    # Each midnight is looked up by itself, as a day with a clock change is not 24 hours long.
    return Period(_midnight(day), _midnight(day + timedelta(days=1)))


def _midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time()).timestamp()


def parse(text: str, now: float) -> Period:
    """A whole day for a date, otherwise an instant: so `--until DATE` includes that date."""
    word = text.strip().lower()
    if word == "all":
        return Period()
    if word in _DAYS_BACK:
        return day_of(now, _DAYS_BACK[word])
    try:
        if word[-1:] in ("w", "d", "h", "m", "s"):
            moment = now - parse_duration(word)
        elif ":" in word or "t" in word:
            moment = datetime.fromisoformat(word.upper()).timestamp()
        else:
            return _day(date.fromisoformat(word))
    except UsageError, ValueError, OverflowError, OSError:
        raise UsageError(
            f"{text[:60]!r} is not a time. Write it like 7d, 12h, today, yesterday, 2027-01-31, "
            "'2027-01-31 14:00' or all."
        ) from None
    return Period(max(1.0, moment), max(1.0, moment))


def between(since: str | None, until: str | None, now: float) -> Period:
    """The period that `--since` and `--until` name."""
    period = Period(parse(since or "all", now).since, parse(until or "all", now).until)
    if period.since >= period.until:
        raise UsageError("--since has to be before --until.")
    return period


def soon(moment: float, now: float) -> str:
    """`14:00` today, `Tue 14:00` within six days, and `31 Jan 14:00` beyond."""
    days = abs((local(moment).date() - local(now).date()).days)
    if days == 0:
        pattern = "%H:%M"
    elif days < 7:
        pattern = "%a %H:%M"
    else:
        pattern = "%d %b %H:%M"
    return time.strftime(pattern, time.localtime(moment))


def _clock(moment: float) -> str:
    return f"{local(moment):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
