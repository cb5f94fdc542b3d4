"""The stand-in is only worth something if the real clients take it for the service."""

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Reply, reasoning, tool_call
from tests.standin.endpoints.oauth import Refreshes

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize(
    ("login", "transport"), [(CODEX, "websocket"), (CODEX, "sse"), (API_KEY, "sse"), (SIGNIN, "sse")]
)
def test_pi_runs_a_tool_and_answers(world, standin, login, transport):
    standin.reply(Reply(reasoning("Thinking."), tool_call("bash", {"command": "echo hi"})), "All done ✓")
    run = world.pi("Run it", login=login, transport="sse" if transport == "sse" else "auto", direct=True)
    assert (run.text, run.tool_outputs, run.errors) == ("All done ✓", ["hi\n"], [])
    assert [(turn.login, turn.transport) for turn in standin.turns] == [(login, transport)] * 2
    assert ("previous_response_id" in standin.turns[1].body) == (transport == "websocket")
    kinds = [item.get("type") for item in standin.turns[1].full_input]
    assert kinds[kinds.index("reasoning") :][:3] == ["reasoning", "function_call", "function_call_output"]


@pytest.mark.parametrize("login", [CODEX, SIGNIN])
def test_pi_refreshes_an_expired_login(world, standin, login):
    world.login(login, expires_in=-60)
    assert world.pi("Hello", login=login, direct=True).stop_reason == "stop"
    assert [standin.turns[0].token] == standin.state(Refreshes).issued


def test_a_session_keeps_its_socket(world, standin):
    session = world.pi_session(direct=True)
    standin.reply("One.", "Two.")
    assert [session.prompt(text).text for text in ("First", "Second")] == ["One.", "Two."]
    assert [turn.prompt for turn in standin.turns] == ["First", "Second"]
    assert standin.turns[0].headers["session-id"] == session.session_id
    assert len(standin.connections) == 1


def test_pi_in_a_terminal(world, standin):
    terminal = world.pi_terminal(direct=True)
    terminal.wait_for("gpt-6.2-sol")
    terminal.submit("Hello")
    terminal.wait_for("Hello from the stand-in.")
    terminal.press("C-d")
    assert terminal.wait_for_exit() == 0
