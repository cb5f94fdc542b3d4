import math
import random
from collections import Counter

import pytest

from pitap.features.insight.shares import OUTSIDE, estimate
from pitap.features.quota.cycles import Point, split_cycles
from pitap.util.periods import Period

WEEK = 7 * 86400
START = 1_800_000_000


def simulate(seed, *, foreign, points_per_turn, late):
    """Bursts of work in three projects, with use elsewhere between some. The meter shows whole points.

    A reading comes at a turn's start, and holds the turns before it; with `late`, all but the last.
    """
    rng = random.Random(seed)
    truth, points, uses, used, now = Counter(), [], [], 0.0, START

    def read(value):
        points.append(Point(now, math.floor(value), START + WEEK))

    while used < 85:
        if foreign and rng.random() < 0.3:
            amount = rng.uniform(3, 7)
            truth["elsewhere"] += amount
            used += amount
        now += 3600
        projects, shown = rng.choice(["a", "ab", "b", "c", "aac"]), used
        for _ in range(round(rng.uniform(2, 6) / points_per_turn)):
            read(shown if late else used)
            project, weight = rng.choice(projects), rng.lognormvariate(-0.3, 0.8)
            amount = weight * points_per_turn * rng.uniform(0.85, 1.15)
            truth[project] += amount
            shown, used, now = used, used + amount, now + 20
            uses.append((now - 1, weight, project))
    read(used)
    return truth, split_cycles(points, WEEK), uses


@pytest.mark.parametrize("points_per_turn", [0.03, 0.3, 1])
@pytest.mark.parametrize("foreign", [False, True])
@pytest.mark.parametrize("late", [False, True])
def test_a_known_split_is_recovered(late, foreign, points_per_turn):
    for seed in range(10):
        truth, found, uses = simulate(seed, foreign=foreign, points_per_turn=points_per_turn, late=late)
        shares = estimate(found, uses, Period())
        assert sum(shares.by_group.values()) + shares.elsewhere == pytest.approx(found[0].points[-1].used)
        assert {**shares.by_group, "elsewhere": shares.elsewhere} == pytest.approx(
            {"elsewhere": 0, **truth}, abs=5 if foreign else 2
        )


def test_use_before_the_first_reading_and_across_a_reset():
    reset = START + 1000
    points = [Point(START, 35, reset), Point(START + 20, 39, reset), Point(reset + 500, 2, reset + WEEK)]
    uses = [(START + 10, 2.0, "a"), (reset + 400, 1.0, "b"), (reset + 600, 1.0, "unread")]
    shares = estimate(split_cycles(points, WEEK), uses, Period())
    assert (shares.by_group, shares.elsewhere) == ({"a": 4, "b": 2}, 35)
    assert estimate(split_cycles(points, WEEK), uses, Period(START + 1)).elsewhere == 0


def test_turns_outside_the_period_keep_their_part_of_a_rise():
    points = [Point(START, 0, START + WEEK), Point(START + 30, 4, START + WEEK)]
    shares = estimate(
        split_cycles(points, WEEK), [(START + 10, 3.0, OUTSIDE), (START + 20, 1.0, "a")], Period(START + 15)
    )
    assert (shares.by_group, shares.elsewhere) == ({"a": 1}, 0)
