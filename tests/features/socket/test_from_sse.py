"""The turns that pi sends over HTTP."""

import json
import secrets
import time

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Close, Cut, Event, Gate, Reply, Status, Usage, rules
from tests.support import wait_until
from tests.support.talk import Talk, routes

pytestmark = pytest.mark.e2e


def test_the_client_gets_every_event_and_the_service_every_field(world, standin, talk):
    world.pitap("tier", "fast")
    talk.client.headers["openai-project"] = "proj_1"
    standin.reply("日本語 " * 3000)
    answer = talk.say("half \ud83d " + "長い" * 200_000, metadata={"a": "b"})

    turn = standin.turns[0]
    assert answer.events == turn.events
    assert answer.content.startswith(b"event: response.created\ndata: {")
    assert answer.headers["content-type"].startswith("text/event-stream")
    body = talk.client.body(input=talk.history[:1], metadata={"a": "b"})
    assert turn.body == body | {"type": "response.create", "service_tier": "priority"}
    assert {name: turn.headers[name] for name in talk.client.headers} == talk.client.headers

    talk.say(metadata={"a": "b"})
    first, second = world.turns(2)
    assert first["sent_bytes"] + second["sent_bytes"] < turn.connection.bytes_up < 20_000
    assert second["saved_bytes"] > 1_200_000
    assert world.json("stats")["total"]["saved_bytes"] == first["saved_bytes"] + second["saved_bytes"]
    assert "2.4 MB less" in " ".join(world.pitap("stats").stdout.split())


def test_a_change_of_tier_is_sent_in_full_and_another_key_gets_another_socket(world, standin, talk):
    talk.say()
    world.pitap("tier", "fast")
    talk.say()
    talk.say()
    talk.client.headers["authorization"] = f"Bearer {world.login(API_KEY)}x"
    assert talk.say().completed

    assert routes(standin) == ["full", "full", "delta", "full"]
    assert [turn.connection is standin.turns[0].connection for turn in standin.turns] == [True] * 3 + [False]
    assert standin.turns[3].token != standin.turns[2].token


def test_what_is_carried(world, standin, talk):
    for other in (Talk(world, SIGNIN), Talk(world, CODEX), Talk(world, user_agent="codex_exec/0.182.0")):
        assert other.say().completed
        assert other.say().completed
    assert talk.say(model="gpt-6.1-sol", service_tier="flex").completed
    assert talk.say("x" * rules.MAX_MESSAGE).completed

    assert routes(standin) == ["full", "delta", "full", "delta", "sse", "sse", "sse", "sse"]


@pytest.mark.parametrize(("fault", "upgrades"), [(Status(426), 1), (Status(503), 3), (Cut(), 3)])
def test_a_failed_upgrade_falls_back_to_the_original_request(world, standin, talk, fault, upgrades):
    standin.fail("/responses", fault)
    assert talk.say().completed
    assert talk.say().completed
    assert routes(standin) == ["sse", "sse"]
    assert [turn["transport"] for turn in world.turns(2)] == ["sse", "sse"]

    assert talk.say().completed
    assert Talk(world).say().completed
    assert sum(request.upgrade for request in standin.requests) == upgrades
    verdict = world.json("config", "model")[0]["features"]["websocket"]
    assert ("got 426" in verdict["why"]) == (upgrades == 1)


@pytest.mark.parametrize(
    ("code", "then"),
    [
        ("previous_response_not_found", ["full", "delta"]),
        ("websocket_connection_limit_reached", ["full", "delta"]),
        (None, ["sse", "sse"]),
    ],
)
def test_a_continuation_that_is_turned_down_goes_whole(world, standin, talk, code, then):
    talk.say()
    standin.reply(Status.error(400, "No.", code=code))

    assert talk.say().completed
    assert talk.say().completed
    assert routes(standin) == ["full", "delta", *then]
    assert standin.turns[2].full_input == standin.turns[1].full_input
    assert [turn["outcome"] for turn in world.turns(3)] == ["completed"] * 3


def test_a_rejection_counts_against_the_socket_only_if_http_does_better(standin, talk):
    standin.reply(Status.error(400, "Too long.", code="context_length_exceeded"))
    standin.reply(*[Status.error(400, "A bad picture.")] * 2)
    standin.reply(Status.error(400, "Unknown parameter: 'stream'.", code="unknown_parameter"))

    assert [talk.say().status for _ in range(4)] == [400, 400, 200, 200]
    assert routes(standin) == ["full", "full", "sse", "full", "sse", "sse"]


def test_a_service_that_never_continues_is_left_alone(standin, talk):
    forgotten = Status.error(400, "Not found.", code="previous_response_not_found")
    standin.responder = lambda turn: forgotten if "previous_response_id" in turn.body else "Hi."

    assert all(talk.say().completed for _ in range(5))
    assert routes(standin) == ["full", *["delta", "full"] * 3, "sse"]


def test_lost_history_switches_the_feature_off(world, standin):
    world.settings(native={"profiles": {"openai/*": {"websocket": True}}})
    talk = Talk(world)
    standin.reply(Reply("One.", usage=Usage(input=9000)), Reply("What?", usage=Usage(input=12)))

    assert all(talk.say().completed for _ in range(3))
    assert routes(standin) == ["full", "delta", "sse"]
    assert "too few input tokens" in world.json("status")["faults"]["websocket"]["message"]
    wait_until(lambda: world.json("config", "model")[0]["features"]["websocket"]["why"] == "native.websocket")
    assert "websocket = false" in (world.pitap_home / "settings.toml").read_text()


@pytest.mark.parametrize(("login", "status"), [(CODEX, 429), (API_KEY, 500)])
def test_an_error_reaches_the_client_as_over_http_and_is_not_sent_again(world, standin, login, status):
    talk = Talk(world, login)
    talk.say()
    error = Status.error(status, "Not now.", {"retry-after": "7", "x-codex-note": "a b"}, code="busy")
    standin.reply(error)
    answer = talk.say()

    assert (answer.status, answer.json()) == (status, error.body)
    assert error.headers.items() <= answer.headers.items()
    assert routes(standin) == ["full", "delta"]
    turn = world.turns(2)[1]
    assert (turn["outcome"], turn["status"], turn["error"]) == ("failed", status, "busy")


def test_a_retry_gets_past_a_service_that_fails_only_on_sockets(standin, talk):
    failures = [Status.error(500, "Sorry."), Reply(end="failed")]
    standin.responder = lambda turn: failures.pop() if turn.transport == "websocket" else "Hi."

    assert [talk.say().completed for _ in range(5)] == [False, True, False, True, True]
    assert routes(standin) == ["full", "sse", "full", "sse", "sse"]


@pytest.mark.parametrize(
    ("reply", "text", "code"),
    [(Cut(), "", 1006), (Reply("Half", Cut()), "Half", 1006), (Reply("Half", Close(1011)), "Half", 1011)],
)
def test_a_cut_looks_cut_and_the_retry_goes_over_http(world, standin, talk, reply, text, code):
    standin.reply(reply)
    answer = talk.say()

    assert (answer.text, answer.completed, bool(answer.error)) == (text, False, True)
    turn = world.turns(1)[0]
    assert (turn["outcome"], turn["closed_by"], turn["close_code"]) == ("cut", "server", code)
    assert routes(standin) == ["full"]
    assert talk.say().completed
    assert talk.say().completed
    assert routes(standin) == ["full", "sse", "full"]


def test_a_silently_dead_socket_gets_no_request_and_a_silent_answer_is_waited_for(standin, talk):
    talk.say()
    standin.stall_connections()
    time.sleep(1.2)
    gate = Gate()
    standin.reply(Reply("Half", gate, "and the rest"))
    with talk.client.stream(input=[*talk.history, {"role": "user", "content": "go on"}]) as response:
        gate.wait()
        connection = standin.turns[1].connection
        sent = connection.bytes_up
        time.sleep(2)
        assert connection.bytes_up == sent
        gate.release()
        assert b"response.completed" in response.read()
    assert routes(standin) == ["full", "full"]


def test_events_arrive_as_they_come_and_a_second_request_does_not_wait(standin, talk):
    gate = Gate()
    standin.reply(Reply("First", gate))
    with talk.client.stream() as response:
        lines = response.iter_lines()
        assert any("First" in line for line in lines)
        assert talk.say().completed
        gate.release()
        assert any("response.completed" in line for line in lines)
    assert routes(standin) == ["full", "sse"]


def test_a_long_answer_reaches_a_slow_client_whole(standin, talk):
    deltas = [{"type": "response.output_text.delta", "delta": secrets.token_hex(20_000)} for _ in range(300)]
    standin.reply(Reply(*map(Event, deltas)))
    with talk.client.stream() as response:
        assert talk.say().completed
        events = [json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:")]
    assert events == standin.turns[0].events
