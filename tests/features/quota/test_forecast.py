import math

import pytest

from pitap.features.quota.cycles import Point, split_cycles
from pitap.features.quota.forecast import forecast

HOUR, DAY = 3600, 86400
FIVE_HOURS, WEEK = 5 * HOUR, 7 * DAY
START = 1_800_000_000


def readings(per_hour, seconds, window=FIVE_HOURS, start=START):
    return [
        Point(start + t, math.floor(per_hour * t / HOUR), start + window)
        for t in range(0, int(seconds) + 1, 60)
    ]


def predict(points, window=FIVE_HOURS, now=None):
    return forecast(split_cycles(points, window)[-1], window, now or points[-1].at)


def test_a_steady_pace_is_carried_forward():
    assert predict(readings(30, 2 * HOUR)).runs_out_at == pytest.approx(START + 100 / 30 * HOUR, abs=300)
    assert predict(readings(10, 2 * HOUR)).text() == "lasts until reset"
    assert predict(readings(1, 2 * DAY, WEEK), WEEK).runs_out_at == pytest.approx(
        START + 100 * HOUR, abs=HOUR
    )


def test_it_is_hidden_until_there_is_enough_to_go_by():
    assert predict(readings(30, 10 * 60)) is None
    assert predict(readings(30, HOUR)[::60]) is None
    # A busy morning says little about a week, unless it took a quarter of it.
    assert predict(readings(3, 4 * HOUR, WEEK), WEEK) is None
    assert predict(readings(8, 4 * HOUR, WEEK), WEEK).runs_out_at


def test_one_point_of_rounding_is_no_pace():
    points = [Point(START + minute * 60, 90 + (minute > 0), START + FIVE_HOURS) for minute in range(20)]
    assert predict(points) is None


def test_a_pause_slows_the_pace_and_old_readings_give_none():
    points = readings(30, HOUR)
    assert predict(points).runs_out_at
    assert predict(points, now=START + 2 * HOUR).runs_out_at is None
    assert predict(points, now=START + 3 * HOUR) is None


@pytest.mark.parametrize("new_date", [True, False])
def test_a_reset_restarts_it(new_date):
    before = readings(40, HOUR)
    after = readings(4, HOUR, start=START + HOUR + 60)
    if not new_date:
        after = [point._replace(reset_at=START + FIVE_HOURS) for point in after]
    assert predict(before).runs_out_at
    assert predict(before + after[:5]) is None
    assert predict(before + after).text() == "lasts until reset"


def test_late_readings_are_not_resets():
    reset = START + FIVE_HOURS
    late = [Point(START, 40, reset), Point(START + 1, 44, reset + 2), Point(START + 2, 40, reset)]
    assert [[point.used for point in cycle.points] for cycle in split_cycles(late, FIVE_HOURS)] == [
        [40, 44, 44]
    ]
    across = [
        Point(reset - 1, 80, reset),
        Point(reset + 1, 0, reset + FIVE_HOURS),
        Point(reset + 2, 80, reset),
    ]
    assert [cycle.points[-1].used for cycle in split_cycles(across, FIVE_HOURS)] == [80, 0]


def test_nothing_is_forecast_without_a_reset_ahead_or_quota_left():
    assert predict([point._replace(reset_at=None) for point in readings(30, HOUR)]) is None
    assert predict(readings(100, HOUR)) is None
    assert predict(readings(10, FIVE_HOURS)) is None
