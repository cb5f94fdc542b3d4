"""The readings of one quota window over time, cut at its resets."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

# Reset times jitter by seconds between sources.
_SAME_RESET = 120
# How late a reading from before a reset can still arrive.
_STRAGGLING = 120


class Point(NamedTuple):
    at: float
    used: float
    reset_at: float | None = None


@dataclass
class Cycle:
    """From one reset to the next. Its points never fall: sessions deliver readings out of order."""

    began: float
    reset_at: float | None
    points: list[Point] = field(default_factory=list)


def cycles(points: Iterable[Point], window_seconds: float) -> list[Cycle]:
    """`points` are in the order of their arrival."""
    found: list[Cycle] = []
    for point in points:
        if found and _straggles(point, found[-1]):
            continue
        if not found or _restarts(point, found[-1]):
            began = point.at if point.reset_at is None else min(point.at, point.reset_at - window_seconds)
            found.append(Cycle(max(began, found[-1].points[-1].at) if found else began, None))
        cycle = found[-1]
        cycle.reset_at = point.reset_at or cycle.reset_at
        if cycle.points and point.used < cycle.points[-1].used:
            point = point._replace(used=cycle.points[-1].used)
        cycle.points.append(point)
    return found


def _moved(point: Point, cycle: Cycle) -> float:
    return point.reset_at - cycle.reset_at if point.reset_at and cycle.reset_at else 0


def _straggles(point: Point, cycle: Cycle) -> bool:
    return _moved(point, cycle) < -_SAME_RESET and point.at - cycle.points[0].at < _STRAGGLING


def _restarts(point: Point, cycle: Cycle) -> bool:
    peak = cycle.points[-1].used
    if _moved(point, cycle) > _SAME_RESET and (point.used < peak or point.at >= (cycle.reset_at or 0)):
        return True
    # A reset can also leave the date alone. A reading that is merely late is not this far behind.
    return point.used < min(peak / 2, peak - 2)


def since(found: list[Cycle], moment: float) -> list[Cycle]:
    """The cycles that were still being read at a moment or later."""
    return [cycle for cycle in found if cycle.points[-1].at >= moment]
