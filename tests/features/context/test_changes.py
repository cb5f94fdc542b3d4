from hypothesis import given
from hypothesis import strategies as st

from pitap.features.context import changes
from tests.support.transcripts import Session, call, result, said, tools


def diff(before, now, **fields):
    session = Session()
    return changes.between(session.transcript, session.turn(before), session.turn(now, **fields))


def test_a_changed_line_of_the_instructions_is_shown_with_its_neighbours():
    rules = "\n".join(f"Rule {number}" for number in range(1, 101))
    found = diff(
        [tools("bash"), said("developer", rules)],
        [tools("bash"), said("developer", rules.replace("Rule 50", "It is 10:15"))],
    )
    assert found.summary == ["The instructions changed at line 50."]
    assert found.edits[found.cache_break.edit].lines == [
        "@@ -48,5 +48,5 @@",
        *(" Rule 48", " Rule 49", "-Rule 50", "+It is 10:15", " Rule 51", " Rule 52"),
    ]


def test_tools_are_named():
    assert diff([tools("a", "b")], [tools("b", "c", "d")]).summary == [
        "The tools c, d were added and the tool a was removed."
    ]
    assert (
        diff([tools("a")], [tools("a", description="New")]).cache_break.reason == "the tool a was redefined"
    )
    assert diff([tools("a", "b")], [tools("b", "a")]).edits[0].name == "their order"


def test_only_some_fields_break_the_prefix():
    history = [said("user", "a")]
    assert diff(history, [*history, said("user", "b")], max_output_tokens=5).cache_break is None
    assert diff(history, history, model="m").cache_break.reason == "the model changed from none to m"


def test_a_pruned_result_is_one_edit_in_the_middle():
    def history(output):
        return [said("user", "a"), call("1", "read", path="big.txt"), result("1", output), said("user", "b")]

    found = diff(history("long"), history("[pruned]"))
    (edit,) = found.edits
    assert (edit.action, edit.number, edit.name) == ("changed", 3, "result of read: big.txt")
    assert found.cache_break.reusable_tokens > 0


@given(*[st.lists(st.sampled_from("abcdef"), max_size=10)] * 2)
def test_the_edits_turn_one_history_into_the_other(before, now):
    found = diff([said("user", text) for text in before], [said("user", text) for text in now])
    lines = [line for edit in found.edits for line in edit.lines]
    remaining = before + [line[1:] for line in lines if line.startswith("+")]
    for line in lines:
        if line.startswith("-"):
            remaining.remove(line[1:])
    assert sorted(remaining) == sorted(now)
    assert (found.cache_break is None) == (now[: len(before)] == before)
