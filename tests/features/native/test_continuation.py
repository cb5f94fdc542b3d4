import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.native.continuation import Chain, as_frame, can_carry
from pitap.wire.payload import Payload
from tests.support.client import encode

BODY = {"model": "m", "stream": True, "prompt_cache_key": "s", "max_output_tokens": 1000}
ASKED, NEXT = {"role": "user", "content": "one"}, {"role": "user", "content": "two"}
PART = {"type": "output_text", "text": "Hi", "annotations": []}
SAID = {"type": "message", "role": "assistant", "content": [PART], "status": "completed", "id": "msg_1"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "read", "arguments": '{"a":1}'}


def chain(items, **fields):
    request = Payload(encode(BODY | {"input": items} | fields))
    return Chain(as_frame(request, False), request.items("input"))


def answered(items, output, status="completed", **fields):
    earlier = chain(items, **fields)
    for item in output:
        earlier.take_item(encode({"item": item}))
    earlier.complete(encode({"response": {"id": "resp_1", "status": status}}))
    return earlier


def new_input(earlier, later):
    frame = earlier.shortened(later)
    return frame and json.loads(msgspec.json.encode(frame))["input"]


def test_an_answer_is_recognised_in_the_spelling_of_pi():
    generated = dict(reversed(SAID.items())) | {"content": [PART | {"logprobs": []}], "phase": None}
    earlier = answered([ASKED], [generated, CALL | {"metadata": {"turn": "t"}}])
    frame = earlier.shortened(
        chain([ASKED, SAID, CALL | {"status": "completed"}, NEXT], max_output_tokens=900)
    )

    assert json.loads(msgspec.json.encode(frame)) == BODY | {
        "type": "response.create",
        "input": [NEXT],
        "max_output_tokens": 900,
        "previous_response_id": "resp_1",
    }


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
    assert answered([ASKED], generated).shortened(chain([ASKED, *replayed, NEXT])) is None


@pytest.mark.parametrize("change", [{"model": "n"}, {"service_tier": "priority"}, {"tools": []}])
def test_a_change_beside_the_input_is_no_extension(change):
    later = [ASKED, SAID, NEXT]
    assert answered([ASKED], [SAID]).shortened(chain(later, **change)) is None
    assert answered([ASKED], [SAID], **change).shortened(chain(later)) is None


def test_only_a_completed_answer_is_continued():
    assert answered([ASKED], [SAID], "incomplete").shortened(chain([ASKED, SAID, NEXT])) is None


def test_a_prewarm_is_continued_by_its_own_model_and_tier():
    prewarm = answered([], [], generate=False)
    assert new_input(prewarm, chain([ASKED], reasoning={"effort": "low"})) == [ASKED]
    assert new_input(prewarm, chain([ASKED], service_tier="priority")) is None


items = st.lists(
    st.sampled_from([ASKED, NEXT, SAID, CALL, {"role": "user", "content": "\ud83d"}]), max_size=3
)


@given(items, items, items, st.booleans())
def test_the_service_ends_up_with_the_whole_input(first, output, rest, extend):
    whole = first + output + rest if extend else rest
    new = new_input(answered(first, output), chain(whole))
    assert new is None or first + output + new == whole
    assert new is not None or not (extend and rest)


@pytest.mark.parametrize(
    "change",
    [{"stream": False}, {"input": "hi"}, {"previous_response_id": "r"}, {"max_output_tokens": 16}],
)
def test_other_requests_stay_on_http(change):
    assert can_carry(Payload(encode(BODY | {"input": []})))
    assert not can_carry(Payload(encode(BODY | {"input": []} | change)))
