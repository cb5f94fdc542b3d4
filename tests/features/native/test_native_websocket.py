"""The turns of `openai` models over pitap's own WebSocket."""

import json
import re
import secrets

import pytest

from tests.standin import (
    API_KEY,
    CODEX,
    SIGNIN,
    Close,
    Cut,
    Event,
    Gate,
    Reply,
    StandIn,
    Status,
    Usage,
    message,
    reasoning,
    rules,
    tool_call,
)
from tests.support import wait_until
from tests.support.world import World

pytestmark = pytest.mark.e2e


class Talk:
    """Sends its whole history with every turn, as pi does."""

    def __init__(self, world, login=API_KEY, **options):
        self.client, self.history = world.client(login, **options), []

    def say(self, text="hi", **fields):
        asked = [*self.history, {"role": "user", "content": text}]
        answer = self.client.sse(input=asked, **fields)
        if answer.completed:
            self.history = asked + [
                e["item"] for e in answer.events if e["type"].endswith("output_item.done")
            ]
        return answer


@pytest.fixture
def talk(world):
    world.settings(native={"websocket": True})
    return Talk(world)


def routes(standin):
    return [
        "sse" if turn.transport == "sse" else "delta" if "previous_response_id" in turn.body else "full"
        for turn in standin.turns
    ]


def long_session(world, standin):
    """30 turns of the real pi, with tool calls, a model switch, an edit of history and a dropped socket."""

    def respond(turn):
        number = len(standin.turns)
        thought = reasoning(f"Thought {number}") | {"id": f"rs_{number}", "encrypted_content": f"x{number}"}
        if turn.prompt.startswith("run") and turn.full_input[-2].get("type") != "function_call_output":
            names = {"id": f"fc_{number}", "call_id": f"call_{number}"}
            return Reply(
                thought,
                tool_call("bash", {"command": f"echo 日本語 {number}"}) | names,
                usage=Usage(input=5000),
            )
        return Reply(
            thought, message(f"Answer {number} 🎉") | {"id": f"msg_{number}"}, usage=Usage(input=5000)
        )

    standin.responder = respond
    extension = world.root / "rewind.ts"
    extension.write_text(
        'export default (pi) => pi.registerCommand("rewind", { handler: async (_, ctx) => {'
        ' const said = ctx.sessionManager.getBranch().filter((e) => e.message?.role === "user");'
        " await ctx.navigateTree(said.at(-2).id); } });"
    )
    pi = world.pi_session("-e", extension, login=API_KEY)
    for number in range(20):
        if number == 6:
            pi.command("set_model", provider="openai", modelId="gpt-6-astra")
        elif number == 11:
            pi.prompt("/rewind")
        elif number == 16:
            standin.close_connections()
            wait_until(lambda: standin.turns[-1].connection.closed)
            world.pitap("status")
        assert pi.prompt(f"{'run' if number % 2 else 'say'} {number}").errors == []
    return [
        json.loads(re.sub(re.escape(str(world.root)), "", json.dumps(t.full_input))) for t in standin.turns
    ]


def test_the_service_sees_the_same_input_in_a_long_session(world, standin, tmp_path):
    with StandIn() as plain, World(tmp_path / "plain", plain) as other:
        expected = long_session(other, plain)
        assert routes(plain) == ["sse"] * 30
    world.settings(native={"websocket": True})

    assert long_session(world, standin) == expected
    assert routes(standin) == ["full" if number in (0, 9, 16, 24) else "delta" for number in range(30)]
    assert len({turn.connection for turn in standin.turns}) == 2
    turns = world.turns(30)
    assert [(t["transport"], t["outcome"], t["output_tokens"]) for t in turns] == [
        ("websocket", "completed", 20)
    ] * 30
    assert [t["continued"] for t in turns] == [route == "delta" for route in routes(standin)]
    assert "history" in world.pitap("why", turns[16]["id"]).stdout
    assert world.json("status")["faults"] == {}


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


def test_who_is_carried(world, standin):
    world.settings(native={"websocket": True})
    for talk in (Talk(world, SIGNIN), Talk(world, CODEX), Talk(world, user_agent="codex_exec/0.182.0")):
        assert talk.say().completed
        assert talk.say().completed
    assert routes(standin) == ["full", "full", "sse", "sse", "sse", "sse"]


@pytest.mark.parametrize(("fault", "warns"), [(Status(426), True), (Status(503), False), (Cut(), False)])
def test_a_failed_upgrade_falls_back_to_the_original_request(world, standin, talk, fault, warns):
    standin.fail("/responses", fault)
    assert talk.say().completed
    assert talk.say().completed

    assert routes(standin) == ["sse", "sse"]
    assert sum(request.upgrade for request in standin.requests) == 1
    assert [turn["transport"] for turn in world.turns(2)] == ["sse", "sse"]
    assert ("native" in world.json("status")["faults"]) == warns


@pytest.mark.parametrize(
    ("code", "then"),
    [("previous_response_not_found", "full"), ("websocket_connection_limit_reached", "full"), (None, "sse")],
)
def test_a_continuation_that_is_turned_down_goes_whole(world, standin, talk, code, then):
    talk.say()
    standin.reply(Status.error(400, "No.", code=code))

    assert talk.say().completed
    assert routes(standin) == ["full", "delta", then]
    assert standin.turns[2].full_input == standin.turns[1].full_input
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2


def test_a_first_frame_goes_again_only_if_the_socket_is_to_blame(standin, talk):
    standin.reply(Status.error(400, "Too long.", code="context_length_exceeded"))
    standin.reply(Status.error(400, "Unknown parameter: 'stream'.", code="unknown_parameter"))

    assert [talk.say().status for _ in range(2)] == [400, 200]
    assert routes(standin) == ["full", "full", "sse"]


@pytest.mark.parametrize("status", [429, 500])
def test_an_error_reaches_the_client_as_over_http_and_is_not_sent_again(world, standin, talk, status):
    talk.say()
    standin.reply(Status.error(status, "Not now.", {"retry-after": "7"}, code="busy"))
    answer = talk.say()

    assert (answer.status, answer.json()["error"]["message"]) == (status, "Not now.")
    assert answer.headers["retry-after"] == "7"
    assert routes(standin) == ["full", "delta"]
    turn = world.turns(2)[1]
    assert (turn["outcome"], turn["status"], turn["error"]) == ("failed", status, "busy")


@pytest.mark.parametrize(
    ("reply", "text", "code"),
    [(Cut(), "", 1006), (Reply("Half", Cut()), "Half", 1006), (Reply("Half", Close(1011)), "Half", 1011)],
)
def test_a_cut_looks_cut_and_is_not_sent_again(world, standin, talk, reply, text, code):
    standin.reply(reply)
    answer = talk.say()

    assert (answer.text, answer.completed, bool(answer.error)) == (text, False, True)
    turn = world.turns(1)[0]
    assert (turn["outcome"], turn["closed_by"], turn["close_code"]) == ("cut", "server", code)
    assert routes(standin) == ["full"]
    assert talk.say().completed
    assert routes(standin) == ["full", "full"]


def test_the_retries_of_pi_get_past_a_network_that_cuts_every_socket(world, standin):
    world.settings(native={"websocket": True})
    standin.responder = lambda turn: Cut() if turn.transport == "websocket" else "Through."

    assert world.pi("hi", login=API_KEY).text == "Through."
    assert routes(standin) == ["full", "full", "sse"]


@pytest.mark.parametrize("before_first_event", [True, False])
def test_escape_stops_the_model(world, standin, before_first_event):
    world.settings(native={"websocket": True})
    gate = Gate()
    standin.reply(Reply("Late", before=gate) if before_first_event else Reply("Half", gate))
    pi = world.pi_session(login=API_KEY)
    pi.command("prompt", message="one")
    gate.wait()
    pi.command("abort")

    wait_until(lambda: standin.turns[0].connection.closed)
    assert pi.prompt("two").errors == []
    assert routes(standin) == ["full", "full"]
    assert [turn["outcome"] for turn in world.turns(2)] == ["cancelled", "completed"]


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


def test_a_prewarm_that_is_unsupported_costs_no_turn(world, standin, monkeypatch):
    def check(turn, usual=rules.check):
        if "generate" in turn.body:
            raise Status.error(400, "Unsupported parameter.", param="generate")
        usual(turn)

    monkeypatch.setattr(rules, "check", check)
    world.settings(native={"websocket": True, "prewarm": True})
    pi = world.pi_session(login=API_KEY)
    assert world.turns(1)[0]["outcome"] == "failed"

    assert pi.prompt("one").errors == []
    assert routes(standin) == ["full", "full"]
    assert "prewarm is off for this session" in world.json("status")["faults"]["native"]["message"]


def test_prewarm_opens_the_socket_that_the_first_turn_continues_on(world, standin):
    world.settings(native={"websocket": True, "prewarm": True, "lite": True})
    pi = world.pi_session(login=API_KEY)
    assert world.turns(1)[0]["kind"] == "prewarm"
    assert pi.prompt("one").errors == pi.prompt("two").errors == []

    prewarm, first, _ = standin.turns
    assert (prewarm.body["generate"], prewarm.body["input"]) == (False, [])
    assert prewarm.headers["user-agent"].startswith("pitap/")
    assert (first.connection, first.body["previous_response_id"]) == (prewarm.connection, prewarm.response_id)
    assert routes(standin) == ["full", "delta", "delta"]
    assert first.body["client_metadata"] == {
        "ws_request_header_x_openai_internal_codex_responses_lite": "true"
    }
    pi.close()
    wait_until(lambda: prewarm.connection.closed)
