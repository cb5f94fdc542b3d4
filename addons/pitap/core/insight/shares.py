"""Estimates who used a quota window: which turns, and how much went elsewhere.

OpenAI reports only the total, in whole points. Each rise between two readings is split among the
turns that ended in between, by their weight. The usual number of points per unit of weight says how
much those turns can explain; a rise well beyond that came from somewhere else.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter

from pitap.core.insight.meter import Cycle, Point
from pitap.core.insight.periods import Period

# API prices only approximate what a turn takes from the allowance.
_TOLERANCE = 1.5
_ROUNDING = 1.0
# Rises are shared out together up to this many points. One by one, rounding could favour a session.
_RUN = 8
# How long a turn may take to show in the readings.
_LAG = 120

# When a turn ended, its weight, and its group. The group is OUTSIDE for a turn that is not reported on.
Use = tuple[float, float, Hashable]
OUTSIDE = object()


@dataclass
class Shares:
    """In points of the window. A group is absent if no reading followed any of its turns."""

    by_group: dict[Hashable, float] = field(default_factory=lambda: defaultdict(float))
    elsewhere: float = 0.0


@dataclass
class _Rise:
    points: float
    # Between the reading that showed it and the one before.
    period: Period
    weights: dict[Hashable, float]
    # Whether a turn had ended so shortly before that it can be what tipped the rounding.
    follows_turn: bool
    # The first rise of a cycle can hold days that pitap did not see, so it says nothing of the rate.
    opens_cycle: bool

    @cached_property
    def weight(self) -> float:
        return sum(self.weights.values())

    def can_be(self, expected: float) -> bool:
        return self.points <= expected * _TOLERANCE + (_ROUNDING if self.follows_turn else 0)


def estimate(cycles: Sequence[Cycle], uses: Sequence[Use], period: Period) -> Shares:
    """`uses` are in the order in which they ended."""
    rises = [rise for cycle in cycles for rise in _rises(cycle, uses)]
    rough = _usual_rate([rise for rise in rises if not rise.opens_cycle]) or _usual_rate(rises)
    runs, mixed = _sort_out(rises, rough)
    rate = _usual_rate(runs) or rough
    shares = Shares()

    def credit(rise: _Rise, points: float) -> None:
        for group, weight in rise.weights.items():
            shares.by_group[group] += points * weight / rise.weight if weight else 0

    for run in runs:
        credit(run, run.points)
    for rise in mixed:
        own = min(rise.points, rise.weight * rate)
        credit(rise, own)
        shares.elsewhere += (rise.points - own) * _overlap(rise.period, period)
    shares.by_group.pop(OUTSIDE, None)
    return shares


def _sort_out(rises: list[_Rise], rate: float) -> tuple[list[_Rise], list[_Rise]]:
    """Runs of rises that the turns explain, and the rises that they do not."""
    runs: list[list[_Rise]] = []
    mixed: list[_Rise] = []
    run: list[_Rise] = []
    for rise in rises:
        if rise.opens_cycle or not rise.follows_turn:
            run = []
        # What the turns of the rise before should have used, but may have been counted late.
        overdue = max(0.0, run[-1].weight * rate - run[-1].points) if run else 0
        if not (run or rise.weight) or not rise.can_be(rise.weight * rate + overdue):
            mixed.append(rise)
            run = []
        elif run and (not rise.weight or sum(earlier.points for earlier in run) < _RUN):
            run.append(rise)
        else:
            runs.append(run := [rise])
    return list(map(_joined, runs)), mixed


def _joined(run: list[_Rise]) -> _Rise:
    weights: dict[Hashable, float] = defaultdict(float)
    for rise in run:
        for group, weight in rise.weights.items():
            weights[group] += weight
    return replace(run[0], points=sum(rise.points for rise in run), weights=weights)


def _rises(cycle: Cycle, uses: Sequence[Use]) -> Iterator[_Rise]:
    """Each reading that is higher than the one before, and the cycle's last."""
    before = Point(cycle.began, 0)
    start = bisect_left(uses, cycle.began, key=itemgetter(0))
    for index, point in enumerate(cycle.points):
        if point.used > before.used or index == len(cycle.points) - 1:
            end = bisect_left(uses, point.at, start, key=itemgetter(0))
            weights: dict[Hashable, float] = defaultdict(float)
            for _, weight, group in uses[start:end]:
                weights[group] += weight
            follows_turn = end > 0 and uses[end - 1][0] > before.at - _LAG
            yield _Rise(
                point.used - before.used, Period(before.at, point.at), weights, follows_turn, not index
            )
            start = end
        before = point


def _usual_rate(rises: list[_Rise]) -> float:
    """Points per unit of weight. A weighted median, so that rises with foreign use in them do not count."""
    rates = sorted((rise.points / rise.weight, rise.weight) for rise in rises if rise.points and rise.weight)
    half = sum(weight for _, weight in rates) / 2
    for rate, weight in rates:
        half -= weight
        if half <= 1e-12:
            return rate
    return 0.0


def _overlap(part: Period, whole: Period) -> float:
    return (part & whole).seconds / part.seconds if part.seconds else float(part.until in whole)
