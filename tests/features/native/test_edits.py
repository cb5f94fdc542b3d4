"""Lite, hosted search and the replay of a checkpoint."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.native import checkpoint, lite, search
from pitap.features.native.checkpoint import Checkpoint
from pitap.wire.turn import Exchange, Turn
from tests.support.client import encode

READ = {"type": "function", "name": "read", "parameters": {}}
PATCH = {"type": "custom", "name": "apply_patch"}
IMAGE = {"type": "input_image", "image_url": "data:,"}
ITEM = {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}
TRAPS = ['"additional_tools"', '"input_image"', '"detail"', "\ud83d", "日本語 🎉", "\\", "x"]
texts = st.lists(st.sampled_from(TRAPS)).map("".join)


def user(text):
    return {"role": "user", "content": [{"type": "input_text", "text": text}]}


def wrapped(*tools):
    namespace = {"type": "namespace", "name": "functions", "description": "", "tools": list(tools)}
    return {"type": "additional_tools", "role": "developer", "tools": [namespace]}


def sent(draft):
    return json.loads(draft.result().body)


def test_lite_moves_tools_and_instructions_into_the_input(drafted):
    later = {"type": "additional_tools", "role": "developer", "tools": [PATCH]}
    result = {"type": "function_call_output", "call_id": "c", "output": [IMAGE | {"detail": "auto"}]}
    body = {"instructions": "Be brief", "tools": [READ], "input": [user("hi"), later, result], "store": False}
    draft = drafted(body | {"reasoning": {"effort": "low", "summary": "auto"}})
    lite.rewrite(draft)

    assert sent(draft) == {
        "input": [
            wrapped(READ),
            {"role": "developer", "content": "Be brief"},
            user("hi"),
            wrapped(PATCH),
            result | {"output": [IMAGE]},
        ],
        "store": False,
        "reasoning": {"effort": "low", "context": "all_turns"},
        "parallel_tool_calls": False,
    }
    assert draft.headers == {lite.HEADER: "true"}


def test_a_lite_continuation_does_not_declare_its_tools_again(drafted):
    body = {
        "tools": [READ],
        "input": [user("hi")],
        "previous_response_id": "r",
        "client_metadata": {"a": "b"},
    }
    draft = drafted(body, "websocket")
    lite.rewrite(draft)

    assert sent(draft)["input"] == [user("hi")]
    assert (sent(draft)["client_metadata"], draft.headers) == ({"a": "b", lite.METADATA: "true"}, {})


@given(st.lists(texts, min_size=1))
def test_lite_leaves_messages_as_the_bytes_they_were(drafted, said):
    items = [user(text) for text in said]
    draft = drafted({"tools": [READ], "input": items})
    lite.rewrite(draft)
    assert [bytes(raw) for raw in draft.result().items("input")[1:]] == list(map(encode, items))


def test_lite_is_refused_beside_a_hosted_tool(drafted):
    assert "code_interpreter" in lite.obstacle(drafted({"tools": [READ, {"type": "code_interpreter"}]}))
    assert (
        lite.obstacle(drafted({"tools": [READ, PATCH, {"type": "tool_search", "execution": "client"}]}))
        is None
    )


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {}),
        ({"mode": "cached"}, {"external_web_access": False}),
        ({"mode": "indexed"}, {"external_web_access": True, "indexed_web_access": True}),
        (
            {"mode": "live", "context_size": "low"},
            {"external_web_access": True, "search_context_size": "low"},
        ),
    ],
)
def test_search_is_declared_once_beside_what_is_there(drafted, settings, options):
    draft = drafted({"tools": [READ], "include": ["reasoning.encrypted_content"]}, search=settings)
    search.declare(draft)
    search.declare(draft)

    assert sent(draft) == {
        "tools": [READ, {"type": "web_search"} | options],
        "include": [
            "reasoning.encrypted_content",
            "web_search_call.action.sources",
            "web_search_call.results",
        ],
    }


KEYS = "type action sources results url title queries query content annotations text start_index end_index"
WORDS = "web_search_call message url_citation search open_page find_in_page"
values = st.recursive(
    st.none() | st.integers(-2, 5) | st.sampled_from(WORDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=15,
)


@given(st.sampled_from(["web_search_call", "message"]), values, values)
def test_findings_hold_only_text_whatever_the_answer(item_type, first, second):
    findings = search.Findings()
    findings.add(
        {"type": item_type, "action": first, "results": second, "content": [{"annotations": second}]}
    )
    found = [*findings.steps, *findings.cited, *findings.consulted, *findings.consulted.values()]
    assert all(isinstance(each, str) for each in found)
    assert bool(findings.steps) <= (item_type == "web_search_call")


def summary(text):
    return user(f"The conversation was compacted:\n\n<summary>\n{text}\n</summary>")


def test_a_checkpoint_replaces_its_own_summary_only(drafted):
    made = Checkpoint("api.openai.com", "api_key", None, "m", ["first"], ITEM)
    head, tail = [{"role": "developer", "content": "rules"}], [user("kept"), summary("one")]
    own, other = (drafted({"input": [*head, summary(text), *tail]}) for text in ("one", "another"))
    for draft in (own, other):
        checkpoint.replay(draft, "one", made)

    assert sent(own)["input"] == [*head, user("first"), ITEM, *tail]
    assert other.updates == {}


@pytest.mark.parametrize(("budget", "kept"), [(100, ["a" * 40, "b" * 40]), (15, ["b" * 40]), (5, [])])
def test_the_newest_user_messages_are_retained(drafted, budget, kept):
    picture = {"role": "user", "content": [IMAGE]}
    draft = drafted({"input": [summary("old"), user("a" * 40), picture, user("b" * 40), checkpoint.TRIGGER]})
    events = [{"type": "response.output_item.done", "item": ITEM}, {"type": "response.completed"}]
    turn = Turn(0, model="m", outcome="completed")
    exchange = Exchange(turn, draft.origin, payload=draft.payload, events=list(map(encode, events)))

    made = checkpoint.from_answer(exchange, "old", budget)
    assert (made.messages, made.item) == (kept, ITEM)
    turn.outcome = "cut"
    assert checkpoint.from_answer(exchange, "old", budget) is None
