import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.context import breakdown
from tests.support.transcripts import RATES, Session, call, result, said, tools

LOG = "ERROR connection refused by upstream\n" * 1400


def dumping_a_log(times):
    """The start takes 1,000 tokens, each call 20 and each dump 15,000. All that was sent before is cached."""
    session = Session()
    history = [tools("bash", "read"), said("developer", "Be exact. " * 400), said("user", "Why is it down?")]
    for number in range(times + 1):
        asked = call(f"c{number}", "bash", command="cat server.log")
        tokens = 1000 + 15_020 * number
        request = session.turn(history, [asked], tokens=tokens, cached=max(0, tokens - 15_020), output=20)
        history += [asked, result(f"c{number}", LOG)]
    return breakdown.of(session.transcript, request)


def test_repeated_dumps_are_named_sized_by_the_rise_and_priced():
    found = dumping_a_log(3)
    dumps = found.entries[0]
    assert (dumps.name, dumps.count, dumps.tokens, dumps.estimated) == (
        "bash: cat server.log",
        3,
        45_000,
        False,
    )
    # Each was sent fresh once, and they were resent 2, 1 and 0 times.
    assert dumps.spent_usd == pytest.approx(15_000 * (3 * 2.0 + 3 * 0.2) / 1e6)
    assert dumps.per_turn_usd == pytest.approx(45_000 * 0.2 / 1e6)
    assert [(entry.count, entry.tokens) for entry in found.duplicates] == [(2, 30_000)]
    assert [entry.name for entry in found.unused_tools] == ["read"]
    assert found.entries[1].estimated
    assert found.tokens == 46_060


def test_compaction_is_offered_only_when_it_pays_soon():
    assert dumping_a_log(1).compaction is None
    offer = dumping_a_log(14).compaction
    assert offer.tokens_after == pytest.approx(23_000, abs=50)
    assert offer.pays_after_turns == 3


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1)), min_size=1, max_size=8))
def test_the_costs_of_the_entries_add_up_to_what_the_input_cost(turns):
    session = Session()
    history = []
    tokens = 0
    paid = 0
    for number, (size, cached_share) in enumerate(turns):
        history.append(said("user", f"{number} " + "word " * size))
        tokens += size * (1 + number % 7)
        cached = int(tokens * cached_share)
        request = session.turn(history, tokens=tokens, cached=cached)
        paid += (cached * RATES[0] + (tokens - cached) * RATES[2]) / 1e6
    found = breakdown.of(session.transcript, request)
    assert sum(entry.spent_usd for entry in found.entries) == pytest.approx(paid, abs=1e-7)
    assert found.tokens == pytest.approx(tokens, abs=1)


def test_reasoning_is_sized_by_its_usage_and_a_picture_not_by_its_base64():
    session = Session()
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x" * 9000}
    session.turn([said("user", "Look " * 80)], [thought], tokens=100, output=700, reasoning=700)
    picture = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 400_000}
    request = session.turn([said("user", [picture])], tokens=1900, previous_response_id="r1")
    sizes = {entry.category: entry.tokens for entry in breakdown.of(session.transcript, request).categories}
    assert sizes == {"images": 1099, "reasoning": 700, "messages": 101}


def test_chat_completions_are_broken_down_too():
    session = Session()
    asked = {"id": "c", "function": {"name": "read", "arguments": '{"path": "a.py"}'}}
    messages = [
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c", "content": "code " * 4000},
    ]
    declared = [{"type": "function", "function": {"name": name}} for name in ("read", "bash")]
    found = breakdown.of(session.transcript, session.turn(None, messages=messages, tools=declared))
    assert (found.entries[0].category, found.entries[0].name) == ("tool_results", "read: a.py")
    assert [entry.name for entry in found.unused_tools] == ["bash"]
