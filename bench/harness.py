"""What a case works with: scratch worlds, timers, and the figures that it yields."""

import contextlib
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.standin import StandIn
from tests.support.world import World


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    basis: str = ""  # Where a computed limit comes from, such as "half of stock".
    others: dict = field(default_factory=dict)  # The same figure for other routes, by name.

    def __post_init__(self):
        # numpy's numbers are not JSON.
        self.value = self.value if isinstance(self.value, int) else float(self.value)
        self.others = {name: float(value) for name, value in self.others.items()}

    @property
    def met(self):
        """None for a figure that has no target."""
        if self.at_most is None and self.at_least is None:
            return None
        low_enough = self.at_most is None or self.value <= self.at_most
        return low_enough and (self.at_least is None or self.value >= self.at_least)


class Bench:
    def __init__(self, quick=False):
        self.quick = quick

    def scale(self, full, quick):
        """A count or a size for this kind of run."""
        return quick if self.quick else full

    @contextlib.contextmanager
    def world(self, upstream=None, **standin_options):
        """The tests' `World`, chained to `upstream` or to a stand-in of its own (`world.standin`)."""
        with contextlib.ExitStack() as stack:
            upstream = upstream or stack.enter_context(StandIn(**standin_options))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pitap-bench-"))
            yield stack.enter_context(World(Path(folder), upstream))

    def interleave(self, measures, rounds, warm_up=1):
        """Call each function in turn, round after round, and return the median of its results by name.

        The order rotates, so that drift in the machine and one route's leftovers fall on all alike.
        """
        names = list(measures)
        results = {name: [] for name in names}
        for number in range(warm_up + rounds):
            start = number % len(names)
            for name in names[start:] + names[:start]:
                results[name].append(measures[name]())
        return {name: statistics.median(values[warm_up:]) for name, values in results.items()}

    def time(self, work, rounds=None):
        """The median time of `work()` in milliseconds, after one call to warm up."""
        return self.interleave({"work": timed(work)}, rounds or self.scale(11, 3))["work"]


def timed(work):
    """A function that does `work()` and returns the milliseconds it took."""

    def measure():
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000

    return measure


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def megabytes(process):
    return process.memory_info().rss / 1e6


def settle(process):
    """Wait until a process has finished what it put off, so that the next measurement does not pay for it."""
    deadline, quiet = time.monotonic() + 5, 0
    while quiet < 4 and time.monotonic() < deadline:
        time.sleep(0.001)
        quiet = 0 if _is_working(process) else quiet + 1


def _is_working(process):
    if not psutil.LINUX:
        return process.status() == psutil.STATUS_RUNNING
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if (thread / "stat").read_text().rpartition(") ")[2][0] in "RD":
                return True
    return False
