import pytest

from tests.promise.compare import CONDITIONS, Outcome, both_sides, shortfalls


@pytest.mark.e2e
@pytest.mark.parametrize("name", [name for name, condition in CONDITIONS.items() if not condition.long])
def test_pitap_ends_as_well_as_plain_pi(name):
    direct, through = both_sides(name, CONDITIONS[name].login)
    assert shortfalls(name, direct, through) == []


@pytest.mark.parametrize(
    ("through", "words"),
    [
        (Outcome(["502"], [False], 1, 0, 1), "ended with '502'"),
        (Outcome(["Hi"], [True], 2, 0, 2), "2 model requests"),
        (Outcome(["Hi"], [True], 1, 0, 0), "no turn went through"),
    ],
)
def test_a_worse_outcome_is_noticed(through, words):
    [found] = shortfalls("socks_proxy", Outcome(["Hi"], [True], 1, 0, 0), through)
    assert words in found
