"""Whatever happens in a session, the service rebuilds exactly the input that pi meant, and only once."""

import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.standin import (
    API_KEY,
    CODEX,
    SIGNIN,
    Cut,
    Gate,
    Reply,
    Status,
    Usage,
    reasoning,
    tool_call,
)
from tests.support import wait_until
from tests.support.talk import Talk, routes
from tests.support.world import PROVIDERS

pytestmark = pytest.mark.e2e

MODELS = ("gpt-6.2-sol", "gpt-6-astra")
FORGOTTEN = Status.error(400, "Not found.", code="previous_response_not_found")
RETIRED = Status.error(400, "Reconnect.", code="websocket_connection_limit_reached")


def drop_connections(standin):
    connections = standin.open_connections
    standin.close_connections()
    wait_until(lambda: all(connection.closed for connection in connections), interval=0.002)


class Conversation:
    """A `Talk` with one method for each thing that can happen before a turn."""

    def __init__(self, world, login, transport):
        self.world = world
        self.talk = Talk(world, login, transport)
        self.fields = {}
        self.fault = None

    def go_on(self):
        pass

    def edit(self):
        if self.talk.history:
            self.talk.history[0] = {"role": "user", "content": f"edited {len(self.talk.history)}"}

    def edit_the_answer(self):
        if self.talk.history and self.talk.history[-1].get("type") == "message":
            part = {"type": "output_text", "text": "Another answer.", "annotations": []}
            self.talk.history[-1] = self.talk.history[-1] | {"content": [part]}

    def fork(self):
        del self.talk.history[-3:]

    def compact(self):
        self.talk.history = [{"role": "user", "content": "A summary."}]

    def switch_model(self):
        self.fields = {} if self.fields else {"model": MODELS[1]}

    def switch_tier(self):
        self.world.pitap("fast")

    def switch_transport(self):
        if self.talk.client.login == CODEX:
            self.talk.transport = "sse" if self.talk.transport == "websocket" else "websocket"

    def idle(self):
        self.talk.hang_up()

    def lose_the_socket(self):
        drop_connections(self.world.standin)

    def be_forgotten(self):
        self.fault = FORGOTTEN

    def be_retired(self):
        self.fault = RETIRED

    def be_cut(self):
        self.fault = Reply("Half", Cut())

    def fail(self):
        self.fault = Status.error(500, "Sorry.")

    def stop_short(self):
        self.fault = Reply("Half", end="incomplete")

    def respond(self, turn):
        fault = self.fault
        self.fault = None
        only_on_a_socket = fault is RETIRED or fault is FORGOTTEN
        if fault and not (only_on_a_socket and turn.transport == "sse"):
            return fault
        return Reply(reasoning("Hm."), "An answer 🎉")


STEPS = [name for name in vars(Conversation) if not name.startswith("_") and name != "respond"]
WAYS = [(API_KEY, "sse"), (SIGNIN, "sse"), (CODEX, "sse"), (CODEX, "websocket")]


@settings(
    max_examples=settings().max_examples // 4,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(WAYS), st.lists(st.sampled_from(STEPS), min_size=4, max_size=12))
def test_any_conversation(world, standin, way, steps):
    conversation = Conversation(world, *way)
    standin.responder = conversation.respond
    talk = conversation.talk
    for number, step in enumerate(["go_on", *steps]):
        getattr(conversation, step)()
        prompt = {"role": "user", "content": f"half \ud83d {number}"}
        meant = [*talk.history, prompt]
        before = len(standin.turns)
        answer = talk.send(prompt, **conversation.fields)

        started = [turn for turn in standin.turns[before:] if turn.status in (200, 500)]
        assert [turn.full_input for turn in started] in ([meant], [])
        # A request that crosses the closing of its socket is lost, as it is without pitap.
        assert answer.completed or step in ("be_cut", "fail", "stop_short", "lose_the_socket")
    talk.client.close()


# Writes down every request as pi means it, and adds a command that goes back two prompts.
WITNESS = """
import { appendFileSync } from "node:fs";
export default (pi) => {
  pi.on("before_provider_request", ({ payload }) => {
    appendFileSync(process.env.MEANT, JSON.stringify(payload.input) + "\\n");
  });
  pi.registerCommand("rewind", { handler: async (_, ctx) => {
    const said = ctx.sessionManager.getBranch().filter((entry) => entry.message?.role === "user");
    await ctx.navigateTree(said.at(-2).id);
  } });
};
"""


def respond_with_tools(turn):
    """Two tool calls for each prompt, and then an answer."""
    usage = Usage(input=len(json.dumps(turn.full_input)) // 4)
    results = sum(item.get("type") == "function_call_output" for item in turn.full_input[-7:])
    if "prompt_cache_key" not in turn.body or results >= 2:
        return Reply(reasoning("Done."), "An answer 🎉", usage=usage)
    return Reply(reasoning("Reading."), tool_call("read", {"path": "notes.txt"}), usage=usage)


@pytest.mark.timeout(300)
@pytest.mark.parametrize("login", [API_KEY, SIGNIN, CODEX])
def test_a_long_session_of_the_real_pi(world, standin, login):
    (world.project / "notes.txt").write_text("日本語 notes\n" * 20)
    (world.root / "witness.ts").write_text(WITNESS)
    meant_file = world.root / "meant.jsonl"
    world.pi_settings(compaction={"keepRecentTokens": 200})
    standin.responder = respond_with_tools
    pi = world.pi_session("-e", world.root / "witness.ts", login=login, env={"MEANT": meant_file})

    def escape():
        gate = Gate()
        standin.reply(Reply("Half", gate))
        pi.command("prompt", message="Stop this")
        gate.wait()
        pi.command("abort")
        wait_until(lambda: standin.turns[-1].connection.closed)

    def fork():
        pi.command("fork", entryId=pi.command("get_fork_messages")["messages"][-1]["entryId"])

    def lose_the_socket():
        drop_connections(standin)
        world.pitap("status")

    happenings = [
        escape,
        fork,
        lose_the_socket,
        lambda: pi.prompt("/rewind"),
        lambda: pi.command("compact"),
        lambda: pi.command("set_model", provider=PROVIDERS[login], modelId=MODELS[1]),
        lambda: pi.command("set_thinking_level", level="high"),
        lambda: world.pitap("fast"),
        lambda: world.pitap("fast"),
        lambda: standin.reply(Status.error(500, "Internal server error")),
        lambda: standin.reply(lambda turn: RETIRED if turn.transport == "websocket" else "Hi."),
        lambda: standin.reply(Reply("Half", Cut())),
    ]
    random.Random(login).shuffle(happenings)
    for number, happen in enumerate(happenings):
        for part in range(4):
            assert pi.prompt(f"Prompt {number}.{part}").stop_reason == "stop"
        happen()
    assert pi.prompt("The last").stop_reason == "stop"

    meant = [json.loads(line) for line in meant_file.read_text().splitlines()]
    turns = [turn for turn in standin.turns if "prompt_cache_key" in turn.body and turn.status != 400]
    assert len(turns) > 100
    assert [turn.full_input for turn in turns] == meant
    assert routes(standin).count("delta") > 0.8 * len(turns)
    assert world.json("status")["faults"] == {}
