import random
from collections import Counter, defaultdict

import pytest

from pitap.features.insight.speedup import compare, size_band


def sample(rng, count, gain=1.0, sizes=(50, 3000), noise=0.25):
    """Speeds of answers that wait a second and then stream at 60 tokens a second."""
    strata = defaultdict(list)
    for _ in range(count):
        tokens = round(sizes[0] * (sizes[1] / sizes[0]) ** rng.random())
        strata[size_band(tokens)].append(tokens / (1 + tokens / 60) * gain * rng.lognormvariate(0, noise))
    return strata


@pytest.mark.parametrize("gain", [1.0, 1.5])
def test_the_interval_holds_the_truth_nineteen_times_in_twenty(gain):
    rng = random.Random(1)
    results = [compare(sample(rng, 40, gain), sample(rng, 80)) for _ in range(400)]
    assert 0.92 <= sum(result.low <= gain <= result.high for result in results) / 400 <= 0.98
    verdicts = Counter(result.verdict for result in results)
    assert verdicts["faster" if gain > 1 else "no measurable gain"] >= 370


def test_longer_answers_do_not_pass_for_a_gain():
    rng = random.Random(2)
    fast, standard = sample(rng, 400, sizes=(100, 3000)), sample(rng, 400, sizes=(10, 300))
    result = compare(fast, standard)
    assert result.verdict == "no measurable gain"
    assert result.turns < 200


def test_a_slower_tier_is_called_slower():
    rng = random.Random(3)
    assert compare(sample(rng, 60, 0.5), sample(rng, 60)).verdict == "slower"


def test_too_few_turns():
    rng = random.Random(4)
    assert compare({0: [90.0] * 9}, {0: [60.0] * 500}).verdict == "too few turns"
    assert compare({0: [90.0] * 50}, {1: [60.0] * 50}).turns == 0
    assert compare({n: [90.0] for n in range(20)}, {n: [60.0] for n in range(20)}).ratio is None
    noisy = compare(*(sample(rng, 12, sizes=(100, 101), noise=1) for _ in range(2)))
    assert noisy.verdict == "too few turns"
    assert noisy.low < 1 < 1.25 < noisy.high
