"""Whether a tier is faster than Standard, judged on turns that are otherwise alike.

Turns are compared only within a stratum: one effort and one band of output size. The estimate is the
weighted mean over strata of the difference in log speed, so a change in the mix of work cannot pass
for a change in speed.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, median
from typing import Literal

# Comparable turns needed on each side.
MIN_TURNS = 10
# A smaller difference is not worth a verdict, however sure it is.
_NEGLIGIBLE = 1.05
# "No gain" is said only once a gain of this size is ruled out.
_WORTHWHILE = 1.25

Verdict = Literal["faster", "slower", "no measurable gain", "too few turns"]
Strata = Mapping[Hashable, Sequence[float]]


@dataclass(frozen=True)
class Speedup:
    """How a tier's speed compares with Standard's."""

    verdict: Verdict
    # Only turns with a counterpart on the other side are counted.
    turns: int
    standard_turns: int
    tokens_per_second: float | None = None
    standard_tokens_per_second: float | None = None
    # The ratio of speeds, and its 95% interval.
    ratio: float | None = None
    low: float | None = None
    high: float | None = None


def size_band(output_tokens: int) -> int:
    """Answers in one band differ in length by at most 41%."""
    return math.floor(2 * math.log2(output_tokens))


def compare(tier: Strata, standard: Strata) -> Speedup:
    shared = [key for key in tier if key in standard]
    ours, theirs = (_Side([strata[key] for key in shared]) for strata in (tier, standard))
    seen = ours.count, theirs.count, ours.median, theirs.median
    freedom = min(ours.freedom, theirs.freedom)
    if min(ours.count, theirs.count) < MIN_TURNS or freedom < MIN_TURNS // 2:
        return Speedup("too few turns", *seen)
    weights = [m * n / (m + n) for m, n in zip(ours.sizes, theirs.sizes, strict=True)]
    difference = fmean(ours.means, weights) - fmean(theirs.means, weights)
    margin = _student(freedom) * math.sqrt(ours.variance_of_mean(weights) + theirs.variance_of_mean(weights))
    ratio, low, high = (math.exp(difference + offset) for offset in (0, -margin, margin))
    return Speedup(_verdict(ratio, low, high), *seen, round(ratio, 3), round(low, 3), round(high, 3))


def _verdict(ratio: float, low: float, high: float) -> Verdict:
    if low > 1 and ratio >= _NEGLIGIBLE:
        return "faster"
    if high < 1 and ratio <= 1 / _NEGLIGIBLE:
        return "slower"
    return "no measurable gain" if high < _WORTHWHILE else "too few turns"


class _Side:
    def __init__(self, strata: list[Sequence[float]]) -> None:
        logs = [list(map(math.log, speeds)) for speeds in strata]
        self.sizes = list(map(len, logs))
        self.means = list(map(fmean, logs))
        self.count = sum(self.sizes)
        self.freedom = self.count - len(logs)
        self.median = round(median(speed for speeds in strata for speed in speeds), 2) if strata else None
        self._squares = sum((x - mean) ** 2 for xs, mean in zip(logs, self.means, strict=True) for x in xs)

    def variance_of_mean(self, weights: list[float]) -> float:
        spread = sum(weight**2 / size for weight, size in zip(weights, self.sizes, strict=True))
        return self._squares / self.freedom * spread / sum(weights) ** 2


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t, by the Cornish-Fisher series: within 1% from five degrees."""
    z = NormalDist().inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
