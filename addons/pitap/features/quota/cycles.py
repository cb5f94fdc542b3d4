"""The readings of one quota window over time, cut at its resets."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

# Reset times jitter by seconds between sources.
_SAME_RESET_SECONDS = 120
# How late a reading from before a reset can still arrive.
_LATE_SECONDS = 120


class Point(NamedTuple):
    """One reading of a window."""

    at: float
    used: float
    reset_at: float | None = None


@dataclass
class Cycle:
    """The readings from one reset to the next. They never fall, though sessions deliver them out of order."""

    began: float
    reset_at: float | None
    points: list[Point] = field(default_factory=list)

    def add(self, point: Point) -> None:
        self.reset_at = point.reset_at or self.reset_at
        if self.points and point.used < self.points[-1].used:
            point = point._replace(used=self.points[-1].used)
        self.points.append(point)


def split_cycles(points: Iterable[Point], window_seconds: float) -> list[Cycle]:
    """Cut readings, given in the order of their arrival, at each reset."""
    found: list[Cycle] = []
    for point in points:
        if not found:
            found.append(Cycle(_window_start(point, window_seconds), None))
        elif _is_late(point, found[-1]):
            continue
        elif _follows_reset(point, found[-1]):
            began = max(_window_start(point, window_seconds), found[-1].points[-1].at)
            found.append(Cycle(began, None))
        found[-1].add(point)
    return found


def cycles_since(cycles: list[Cycle], moment: float) -> list[Cycle]:
    """The cycles that were still being read at a moment or later."""
    return [cycle for cycle in cycles if cycle.points[-1].at >= moment]


def _window_start(point: Point, window_seconds: float) -> float:
    if point.reset_at is None:
        return point.at
    return min(point.at, point.reset_at - window_seconds)


def _reset_shift(point: Point, cycle: Cycle) -> float:
    if point.reset_at and cycle.reset_at:
        return point.reset_at - cycle.reset_at
    return 0


def _is_late(point: Point, cycle: Cycle) -> bool:
    """Whether the reading belongs to the cycle before."""
    just_began = point.at - cycle.points[0].at < _LATE_SECONDS
    return just_began and _reset_shift(point, cycle) < -_SAME_RESET_SECONDS


def _follows_reset(point: Point, cycle: Cycle) -> bool:
    peak = cycle.points[-1].used
    date_moved = _reset_shift(point, cycle) > _SAME_RESET_SECONDS
    if date_moved and (point.used < peak or point.at >= (cycle.reset_at or 0)):
        return True
    # A reset can also leave the date alone. A reading that is merely late is not this far behind.
    return point.used < min(peak / 2, peak - 2)
