import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.socket.from_sse import can_carry
from pitap.features.socket.history import Recording, WholeRequest
from pitap.features.socket.losses import lost_history
from pitap.wire.payload import Payload
from tests.support.client import encode

BODY = {"model": "m", "stream": True, "prompt_cache_key": "s", "max_output_tokens": 1000}
ASKED = {"role": "user", "content": "one"}
NEXT = {"role": "user", "content": "two"}
PART = {"type": "output_text", "text": "Hi", "annotations": []}
SAID = {"type": "message", "role": "assistant", "content": [PART], "status": "completed", "id": "msg_1"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "read", "arguments": '{"a":1}'}
RESULT = {"type": "function_call_output", "call_id": "c", "output": "text"}


def request(items, **fields):
    return WholeRequest.of(Payload(encode(BODY | {"input": items} | fields)))


def answered(asked, output, **response):
    recording = Recording(asked)
    for item in output:
        recording.take_item(encode({"item": item}))
    return recording.history(encode({"response": {"id": "resp_1", "status": "completed"} | response}))


def new_input(history, later):
    message = history.shortened(later)
    return message and json.loads(message)["input"]


def test_an_answer_is_recognised_in_the_spelling_of_pi():
    generated = dict(reversed(SAID.items())) | {"content": [PART | {"logprobs": []}], "phase": None}
    history = answered(request([ASKED]), [generated, CALL | {"metadata": {"turn": "t"}}])
    later = request([ASKED, SAID, CALL | {"status": "completed"}, NEXT], max_output_tokens=900)

    assert json.loads(history.shortened(later)) == BODY | {
        "type": "response.create",
        "input": [NEXT],
        "max_output_tokens": 900,
        "previous_response_id": "resp_1",
    }


def test_only_generated_items_may_be_spelled_another_way():
    respelled = SAID | {"status": "incomplete"}
    first = answered(request([ASKED]), [SAID])
    continued = answered(first.followed_by(request([NEXT])), [CALL])
    sent_whole = answered(request([ASKED, SAID, NEXT]), [CALL])

    assert new_input(continued, request([ASKED, respelled, NEXT, CALL, RESULT])) == [RESULT]
    assert new_input(sent_whole, request([ASKED, respelled, NEXT, CALL, RESULT])) is None


@pytest.mark.parametrize(
    ("generated", "replayed"),
    [
        ([SAID], [SAID | {"content": [PART | {"text": "Ho"}]}]),
        ([SAID], [SAID | {"id": "msg_2"}]),
        ([SAID | {"phase": "commentary"}], [SAID]),
        ([SAID | {"content": [PART | {"annotations": [{"type": "url_citation"}]}]}], [SAID]),
        ([CALL | {"arguments": '{"a": 1}'}], [CALL]),
        ([CALL | {"namespace": "functions"}], [CALL]),
        ([{"type": "web_search_call", "id": "ws_1"}, SAID], [SAID, ASKED]),
        ([SAID], []),
    ],
)
def test_an_answer_that_comes_back_changed_is_no_extension(generated, replayed):
    assert answered(request([ASKED]), generated).shortened(request([ASKED, *replayed, NEXT])) is None


@pytest.mark.parametrize("change", [{"model": "n"}, {"service_tier": "priority"}, {"tools": []}])
def test_a_change_beside_the_input_is_no_extension(change):
    later = [ASKED, SAID, NEXT]
    assert answered(request([ASKED]), [SAID]).shortened(request(later, **change)) is None
    assert answered(request([ASKED], **change), [SAID]).shortened(request(later)) is None


def test_only_an_answer_that_completed_and_was_seen_whole_is_continued():
    assert answered(request([ASKED]), [SAID], status="incomplete") is None
    recording = Recording(request([ASKED]))
    recording.take_item(encode({"item": SAID}))
    assert recording.history(encode({"response": {"id": "resp_1", "output": [SAID, CALL]}})) is None


items = st.lists(
    st.sampled_from([ASKED, NEXT, SAID, CALL, {"role": "user", "content": "\ud83d"}]), max_size=3
)


@given(items, items, items, st.booleans())
def test_the_service_ends_up_with_the_whole_input(first, output, rest, extend):
    whole = first + output + rest if extend else rest
    history = answered(request(first), output)
    new = new_input(history, request(whole))

    assert new is None or first + output + new == whole
    assert new is not None or not (extend and rest)
    assert json.loads(history.followed_by(request(rest)).whole())["input"] == first + output + rest


@pytest.mark.parametrize(
    "change",
    [
        {"stream": False},
        {"input": "hi"},
        {"previous_response_id": "r"},
        {"max_output_tokens": 16},
        {"service_tier": "flex"},
    ],
)
def test_other_requests_stay_on_http(change):
    assert can_carry(Payload(encode(BODY | {"input": [ASKED]})))
    assert not can_carry(Payload(encode(BODY | {"input": [ASKED]} | change)))


FILE = {"role": "user", "content": "word " * 8_000}
THOUGHT = {"type": "reasoning", "id": "rs_1", "encrypted_content": "x" * 200_000}
SEARCH = {"type": "web_search_call", "id": "ws_1"}


@pytest.mark.parametrize(
    ("asked", "output", "new", "tokens", "fields", "lost"),
    [
        ([FILE], [SAID], NEXT, 50_100, {}, False),
        ([FILE], [SAID], NEXT, 30_000, {}, True),
        ([FILE], [SAID], NEXT, None, {}, False),
        ([FILE], [SAID], NEXT, 20, {"truncation": "auto"}, False),
        ([FILE], [SEARCH, SAID], NEXT, 9_000, {}, False),
        ([FILE, THOUGHT], [SAID], NEXT, 9_000, {}, False),
        ([FILE, THOUGHT], [SAID], NEXT, 20, {}, True),
        ([FILE, THOUGHT], [CALL], RESULT, 9_000, {}, True),
    ],
)
def test_fewer_tokens_mean_lost_history_unless_the_service_may_drop_some(
    asked, output, new, tokens, fields, lost
):
    earlier = answered(request(asked, **fields), output, usage={"input_tokens": 50_000})
    later = answered(earlier.followed_by(request([new], **fields)), [SAID], usage={"input_tokens": tokens})
    assert lost_history(earlier, later) == lost
