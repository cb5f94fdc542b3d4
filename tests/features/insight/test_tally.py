import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.insight.tally import Tally, percentile, total


@given(st.lists(st.floats(0, 1e6), min_size=2))
def test_percentiles_agree_with_the_standard_library(values):
    cuts = statistics.quantiles(values, n=20, method="inclusive")
    assert percentile(sorted(values), 0.5) == pytest.approx(cuts[9])
    assert percentile(sorted(values), 0.95) == pytest.approx(cuts[18])


def test_unknown_figures_stay_unknown():
    summary = total([Tally(turns=1), Tally(turns=2, input_tokens=50)]).summary()
    assert (summary.turns, summary.input_tokens) == (3, 50)
    assert summary.cost_usd is summary.cache_hit_rate is summary.ttft_ms_median is None
