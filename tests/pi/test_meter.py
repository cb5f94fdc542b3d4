import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.pi.facts import Event
from pitap.pi.meter import SpeedMeter
from pitap.pi.speed import color_of, format_wait


def start(at):
    return [Event("turn_start", at), Event("request", at)]


def end(at, tokens):
    return Event("message_end", at, role="assistant", output_tokens=tokens)


def status(at, code):
    return Event("after_provider_response", at, status=code)


def measured(*events):
    meter = SpeedMeter()
    for event in events:
        meter.take(event)
    return meter


def test_the_wait_before_content_counts_and_ttft_is_the_first_event():
    meter = measured(*start(0), Event("first_event", 0.7), Event("content", 10, chars=9), end(12, 100))
    assert (meter.rate(99), meter.ttft) == (pytest.approx(100 / 12), 0.7)


def test_a_prompt_sums_tokens_and_time_and_leaves_tools_out():
    first = [*start(0), end(1, 100)]
    meter = measured(*first, *start(50), end(59, 100))
    assert meter.rate(60) == 20
    assert measured(*first, Event("agent_settled", 2), *start(50), end(60, 100)).rate(60) == 10


def test_live_figures_are_estimates_over_the_whole_request():
    meter = measured(*start(0), end(1, 100), *start(5))
    assert (meter.rate(9), meter.ttft) == (100, None)
    meter.take(Event("content", 6, chars=397))
    assert (meter.rate(6), meter.rate(8), meter.ttft) == (100, 50, None)


@pytest.mark.parametrize("reported", [None, 0, -1])
def test_without_usage_the_estimate_stays(reported):
    assert measured(*start(0), Event("content", 1, chars=80), end(2, reported)).rate(9) == 10


@pytest.mark.parametrize(
    "events",
    [
        [*start(0), end(0.04, 100)],
        [*start(0), end(3, 0)],
        [Event("turn_start", 0), Event("content", 1, chars=80), end(2, 100)],
        [Event("request", 0), end(2, 100)],
        [Event("turn_start", 0), Event("session_before_compact", 0), Event("request", 0), end(2, 100)],
    ],
    ids=["too short", "no output", "no request hook", "outside a turn", "a summary"],
)
def test_what_cannot_be_measured_is_not_shown(events):
    assert measured(*events).rate(9) is None


def test_backoff_and_dialogs_are_left_out():
    retry = [status(1, 503), Event("request", 30), status(31, 200), Event("first_event", 31)]
    dialog = [Event("ui_prompt_start", 32), Event("ui_prompt_end", 90)]
    meter = measured(*start(0), *retry, *dialog, end(91, 100))
    assert (meter.rate(99), meter.ttft) == (25, 2)


def test_an_unseen_retry_spoils_only_its_own_sample():
    meter = measured(*start(0), end(1, 10), *start(2), status(3, 429), Event("first_event", 9), end(10, 999))
    assert (meter.rate(99), meter.ttft) == (10, None)


def test_cancelling_stops_the_clock_and_late_usage_is_ignored():
    streamed = [Event("first_event", 0.5), Event("content", 1, chars=80)]
    meter = measured(*start(0), *streamed, Event("aborted", 2), end(7, 5000))
    assert (meter.rate(99), meter.ttft, meter.running) == (10, 0.5, False)


KINDS = "turn_start request first_event content message_end aborted ui_prompt_start ui_prompt_end"


@given(st.lists(st.tuples(st.sampled_from(KINDS.split()), st.floats(0, 5), st.integers(0, 50))))
def test_any_order_of_events_gives_a_possible_figure(steps):
    meter, now = SpeedMeter(), 0
    for kind, pause, count in steps:
        now += pause
        meter.take(Event(kind, now, chars=count, role="assistant", output_tokens=count))
        assert meter.rate(now) is None or 0 < meter.rate(now) <= 50 * len(steps) / 0.05
        assert meter.ttft is None or 0 <= meter.ttft <= now + 1e-9


def test_colours_and_waits():
    green, cyan, purple = (0x1A, 0xAA, 0x13), (0x4D, 0xC5, 0xDC), (0x73, 0x48, 0x8B)
    assert [color_of(rate) for rate in (40, 75, 100, 900)] == [green, cyan, purple, purple]
    assert color_of(0) == color_of(15) != color_of(16)
    assert [format_wait(seconds) for seconds in (0.7, 0.9999, 12.34)] == ["700ms", "1.0s", "12.3s"]
