import json

from hypothesis import given
from hypothesis import strategies as st

from pitap.wire.estimates import Estimator, lacks_usage
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange, Origin, Turn

ORIGIN = Origin("api.openai.com", "api_key", "pi", "sse")


def exchange(body, at=0, **fields):
    turn = Turn(at, session="one", model="model", **fields)
    return Exchange(turn, ORIGIN, payload=Payload(json.dumps({"stream": True} | body).encode()))


def test_a_sessions_earlier_context_counts_as_cached_for_half_an_hour():
    estimator = Estimator()
    estimator.learn(exchange({}, input_tokens=900, output_tokens=100))
    body = {"input": "word" * 5000}
    soon = estimator.estimate(exchange(body, at=60))
    assert (soon.input_tokens, soon.cached_tokens, soon.output_tokens) == (5008, 1000, 100)
    assert estimator.estimate(exchange(body, at=3600)).cached_tokens == 0


def test_a_continuation_pays_for_the_response_that_it_names():
    estimator = Estimator()
    earlier = exchange({}, input_tokens=90_000, output_tokens=10_000)
    earlier.response_id = "resp_1"
    estimator.learn(earlier)
    assert estimator.estimate(exchange({"previous_response_id": "resp_1"})).input_tokens == 100_013


def test_a_picture_is_not_counted_by_the_length_of_its_base64():
    body = {"input": [{"image_url": "data:image/png;base64," + "A" * 4_000_000}]}
    assert Estimator().estimate(exchange(body)).input_tokens < 2000


def test_a_turn_in_flight_may_reach_its_limit_and_a_closed_stream_has_stopped():
    assert Estimator().estimate(exchange({"max_output_tokens": 50})).output_tokens == 50
    cancelled = exchange({}, outcome="cancelled")
    cancelled.streamed_chars = 40
    assert Estimator().estimate(cancelled).output_tokens == 10


def test_a_refused_request_is_free():
    assert not lacks_usage(exchange({}, outcome="failed", status=429))
    assert not lacks_usage(exchange({}, outcome="failed", error="unreachable"))
    assert lacks_usage(exchange({}, outcome="cut", status=200))


@given(
    st.lists(st.sampled_from([";base64,", '"', "\\", "AAAA", "\n"])).map("".join), st.integers() | st.text()
)
def test_any_request_has_an_estimate(text, limit):
    estimate = Estimator().estimate(exchange({text: text, "max_tokens": limit}))
    assert estimate.input_tokens > 0
    assert 0 < estimate.output_tokens <= 2000
