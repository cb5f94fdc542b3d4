import math
import time
from datetime import datetime

import pytest

from pitap.util import periods
from pitap.util.errors import UsageError


@pytest.fixture
def zone(monkeypatch):
    def enter(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield enter
    monkeypatch.undo()
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("name", "day", "start", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", "2026-03-29T00:00+01:00", 23),
        ("Europe/Berlin", "2026-10-25", "2026-10-25T00:00+02:00", 25),
        # Here the clock skips midnight, and there it repeats it.
        ("America/Santiago", "2026-09-06", "2026-09-06T01:00-03:00", 23),
        ("America/Havana", "2026-11-01", "2026-11-01T00:00-04:00", 25),
        ("Asia/Kathmandu", "2026-06-01", "2026-06-01T00:00+05:45", 24),
    ],
)
def test_a_day_follows_the_local_clock(zone, name, day, start, hours):
    zone(name)
    period = periods.parse(day, 0)
    assert (period.since, period.seconds) == (at(start), hours * 3600)
    assert periods.day_of(period.since) == periods.day_of(period.until - 1) == period


def test_times_as_people_write_them(zone):
    zone("America/New_York")
    now = at("2027-01-02T03:00Z")
    assert periods.parse("Today", now).since == at("2027-01-01T00:00-05:00")
    assert periods.parse("yesterday", now).until == at("2027-01-01T00:00-05:00")
    assert periods.parse(" 1D12h ", now).since == now - 36 * 3600
    assert periods.parse("2026-12-24 18:30", now).until == at("2026-12-24T18:30-05:00")
    assert periods.parse("2026-12-24t18:30z", now).since == at("2026-12-24T18:30Z")
    assert periods.parse("all", now).until == math.inf


@pytest.mark.parametrize(
    "text", ["", "7", "last tuesday", "2027-02-30", "9999-12-31", "0001-01-01", "-3d", "\0"]
)
def test_other_text_is_refused(text):
    with pytest.raises(UsageError, match="is not a time"):
        periods.parse(text, 0)


def test_a_near_time_is_named_briefly(zone):
    zone("UTC")
    now = at("2027-01-02T10:00Z")
    named = [periods.soon(now + hours * 3600, now) for hours in (4, 76, 168)]
    assert named == ["14:00", "Tue 14:00", "09 Jan 10:00"]
