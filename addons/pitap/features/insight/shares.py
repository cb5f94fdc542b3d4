"""Estimates who used a quota window: which turns, and how much went elsewhere.

OpenAI reports only the total, in whole points, and a turn shows in it some time after its end. The
usual number of points per unit of weight says how much the turns can explain; a rise well beyond that
may have come from somewhere else. The rest is split among the turns by their weight.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from operator import itemgetter

from pitap.features.quota.cycles import Cycle, Point
from pitap.util.periods import Period

# API prices only approximate what a turn takes from the allowance.
_TOLERANCE = 1.4
_ROUNDING = 1.0
# How long a turn may take to show in the readings.
_LAG = 120
# No turn is taken to show later than this, so a rise after so long a pause is surely from elsewhere.
_LONGEST_LAG = 900
# Rises are shared out together until they hold this many points, and the turns that may not have shown
# yet are no more than this part of them. One by one, rounding and lateness could favour a session.
_POOL_POINTS = 4
_POOL_DOUBT = 0.1
# How much these count against a rate, per point, when a point that no turn explains counts 1.
# Use elsewhere is common, and so is use that shows late; use that never shows is not.
_NEVER_SHOWN = 2
_SHOWN_LATE = 0.4

# When a turn ended, its weight, and its group. The group is OUTSIDE for a turn that is not reported on.
Use = tuple[float, float, Hashable]
OUTSIDE = object()


@dataclass
class Shares:
    """Each group's share of a quota window, in points.

    A group is absent if no reading followed any of its turns.
    """

    by_group: dict[Hashable, float] = field(default_factory=lambda: defaultdict(float))
    # What the turns do not account for.
    elsewhere: float = 0.0
    # The part of that which came with turns, and so may be theirs after all.
    unexplained: float = 0.0


@dataclass(slots=True)
class _Rise:
    """The step from one reading to a higher one."""

    points: float
    # Between the reading that showed it and the one before.
    period: Period
    # The turns that ended since the last rise, and their weight.
    uses: Sequence[Use]
    weight: float
    # The weight of the turns that ended so shortly before the reading that it may not hold them.
    fresh: float
    # Whether a turn had ended so shortly before the period that the rise can be its doing.
    follows_turn: bool
    # Whether no turn can have had a part in it.
    is_foreign: bool


@dataclass
class _Pool:
    """Rises that are shared out together."""

    points: float = 0.0
    weight: float = 0.0
    rises: list[_Rise] = field(default_factory=list)

    @property
    def full(self) -> bool:
        return self.points >= _POOL_POINTS and self.rises[-1].fresh <= self.weight * _POOL_DOUBT


def estimate(cycles: Sequence[Cycle], uses: Sequence[Use], period: Period) -> Shares:
    """Share out what the quota rose by in a period. `uses` are in the order in which they ended."""
    totals = list(accumulate(map(itemgetter(1), uses), initial=0.0))
    by_cycle = [list(_rises(cycle, uses, totals)) for cycle in cycles]
    # The first rise of a cycle can hold days that pitap did not see, so it says little of the rate.
    rate = _usual_rate([rises[1:] for rises in by_cycle]) or _usual_rate(by_cycle)
    shares = Shares()
    pools = []
    for rises in by_cycle:
        pools.append(_Pool())
        for rise, explained in _explained(rises, rate):
            if rise.weight and pools[-1].full:
                pools.append(_Pool())
            pool = pools[-1]
            pool.weight += rise.weight
            pool.rises.append(rise)
            own = explained if pool.weight else 0
            pool.points += own
            rest = (rise.points - own) * _overlap(rise.period, period)
            shares.elsewhere += rest
            if not rise.is_foreign:
                shares.unexplained += rest
    for pool in pools:
        each = pool.points / pool.weight if pool.weight else 0
        for rise in pool.rises:
            for _, weight, group in rise.uses:
                shares.by_group[group] += weight * each
    shares.by_group.pop(OUTSIDE, None)
    return shares


def _rises(cycle: Cycle, uses: Sequence[Use], totals: Sequence[float]) -> Iterator[_Rise]:
    """Each reading that is higher than the one before, and the cycle's last."""

    def ended_before(moment: float) -> int:
        return bisect_left(uses, moment, key=itemgetter(0))

    before = Point(cycle.began, 0)
    start = ended_before(cycle.began)
    for point in cycle.points:
        if point.used > before.used or point is cycle.points[-1]:
            end = ended_before(point.at)
            yield _Rise(
                point.used - before.used,
                Period(before.at, point.at),
                uses[start:end],
                totals[end] - totals[start],
                totals[end] - totals[ended_before(point.at - _LAG)],
                follows_turn=end > 0 and uses[end - 1][0] > before.at - _LAG,
                is_foreign=end == ended_before(before.at - _LONGEST_LAG),
            )
            start = end
        before = point


def _explained(rises: Sequence[_Rise], rate: float) -> Iterator[tuple[_Rise, float]]:
    """Each rise, with the points of it that the turns account for."""
    overdue = rounded_off = 0.0
    for index, rise in enumerate(rises):
        expected = rise.weight * rate + (overdue if rise.follows_turn else 0)
        if rise.points > expected * _TOLERANCE + (_ROUNDING if rise.follows_turn else 0):
            # Use elsewhere ends on a fraction of a point, which shows only in the next rise.
            own = expected
            rounded_off = _ROUNDING if index else 0
        else:
            own = min(rise.points, max(expected, rise.points - rounded_off))
            rounded_off = 0
        yield rise, own
        overdue = min(max(0.0, expected - own), rise.fresh * rate)


def _usual_rate(by_cycle: Sequence[Sequence[_Rise]]) -> float:
    """Points per unit of weight. Use elsewhere pulls a fit up, so it is taken out and the fit repeated."""
    rate = _best_fit(by_cycle)
    for _ in range(2):
        rate = _best_fit(
            [[replace(rise, points=own) for rise, own in _explained(rises, rate)] for rises in by_cycle]
        )
    return rate


def _best_fit(by_cycle: Sequence[Sequence[_Rise]]) -> float:
    points = sum(rise.points for rises in by_cycle for rise in rises)
    weight = sum(rise.weight for rises in by_cycle for rise in rises)
    # The rate if nothing went elsewhere, with room for the turns that have not shown yet.
    high = 2 * points / weight if weight else 0.0
    low = 0.0
    for _ in range(10):
        middle = (low + high) / 2
        here, above = (sum(_misfit(rises, rate) for rises in by_cycle) for rate in (middle, middle * 1.01))
        if above < here:
            low = middle
        else:
            high = middle
    return high


def _misfit(rises: Sequence[_Rise], rate: float) -> float:
    """Follows the points that the turns should have used by now, less those that have shown."""
    misfit = overdue = 0.0
    for rise in rises:
        overdue += rise.weight * rate - rise.points
        least = -_ROUNDING / 2
        most = rise.fresh * rate + _ROUNDING / 2
        if overdue < least:
            misfit += least - overdue
            overdue = least
        elif overdue > most:
            misfit += (overdue - most) * _NEVER_SHOWN
            overdue = most
        misfit += abs(overdue) * _SHOWN_LATE
    return misfit


def _overlap(part: Period, whole: Period) -> float:
    if not part.seconds:
        return float(part.until in whole)
    return (part & whole).seconds / part.seconds
