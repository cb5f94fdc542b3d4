import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pitap.wire.tracker import Tracker
from pitap.wire.turn import Exchange, Origin, Turn


def follow(*timed_events):
    tracker = Tracker(Exchange(Turn(0), Origin("chatgpt.com", "codex", "pi", "sse")), 0)
    for now, event in timed_events:
        tracker.event(json.dumps(event).encode(), now)
    return tracker


def final(kind="completed", **response):
    return {"type": f"response.{kind}", "response": response}


def test_speed_is_the_average_over_the_whole_request():
    turn = follow(
        (0.7, {"type": "response.created"}),
        (10, {"type": "response.output_text.delta", "delta": "hi"}),
        (12, final(usage={"output_tokens": 100, "output_tokens_details": {"reasoning_tokens": 90}})),
    ).turn
    assert (turn.ttft_ms, turn.tokens_per_second, turn.speed_is_estimate) == (700, 8.33, False)
    assert (turn.silence_ms, turn.reasoning_tokens, turn.input_tokens) == (9300, 90, None)


def test_a_cancelled_turn_keeps_an_estimate_and_no_counts():
    tracker = follow((1, {"type": "response.output_text.delta", "delta": "🦦" * 8 + "\ud83d"}))
    tracker.close("client", 2)
    turn = tracker.turn
    assert (turn.outcome, turn.tokens_per_second, turn.speed_is_estimate) == ("cancelled", 1.5, True)
    assert (turn.output_tokens, turn.last_event) == (None, "response.output_text.delta")


def test_a_request_under_50_ms_has_no_speed():
    assert follow((0.04, final(usage={"output_tokens": 5}))).turn.tokens_per_second is None


@pytest.mark.parametrize(
    ("event", "outcome", "error"),
    [
        (final("done", status="completed"), "completed", None),
        (final("done", status="failed", error={"code": "server_error"}), "failed", "server_error"),
        (
            final("incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "incomplete",
            "max_output_tokens",
        ),
        ({"type": "error", "error": {"type": "usage_limit_reached"}}, "failed", "usage_limit_reached"),
        (final("failed", error={"code": "free text, perhaps from the prompt"}), "failed", None),
    ],
)
def test_outcomes(event, outcome, error):
    turn = follow((1, event)).turn
    assert (turn.outcome, turn.error) == (outcome, error)


keys = st.sampled_from(["response", "usage", "status", "error", "code", "model", "input_tokens", "delta"])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4),
)


@given(st.sampled_from(["response.completed", "response.failed", "error"]), st.dictionaries(keys, anything))
@example("response.completed", {"delta": ""})
def test_a_final_event_of_any_shape_ends_the_turn(kind, members):
    assert follow((1, {**members, "type": kind})).ended
