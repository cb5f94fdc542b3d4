import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from pitap.settings import Settings
from pitap.settings.bounds import find_excess
from pitap.settings.layers import entries
from pitap.settings.parsing import parse

OTHER_KEYS = [entry.key for entry in entries(Settings()) if entry.name != "verbosity"]
NAMES = st.sampled_from(["price", "input", "tiers", "Tier", "x"])
VALUES = st.recursive(
    st.booleans() | st.integers(-5, 10**9) | st.floats() | st.text("ab.", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(OTHER_KEYS), VALUES)
def test_no_value_anywhere_costs_another_setting(key, value):
    for part in reversed(key):
        value = {part: value}
    parsed = parse(f'verbosity = "low"\n{tomlkit.dumps(value)}', "file")
    assert parsed.settings.verbosity == "low"


@given(st.text("\"'\\.[{#\n a", max_size=30), st.booleans())
def test_a_string_neither_counts_as_depth_nor_hides_it(text, multiline):
    line = f"name = {tomlkit.string(text * 20, multiline=multiline).as_string()} # {'.[' * 20}\n"
    assert find_excess(line) is None
    assert "nested" in find_excess(line + '"a" . ' * 20 + "a = 1").reason


def test_tables_that_differ_in_letter_case_are_one():
    limits = parse("[Budget.dollars]\nstop = 5\n[budget.dollars]\nwarn = 1", "file").settings.budget.dollars
    assert (limits.stop, limits.warn) == (5, 1)
