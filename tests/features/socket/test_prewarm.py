"""The socket that is ready before the prompt, with the real pi."""

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Gate, Reply
from tests.support import wait_until
from tests.support.talk import routes

pytestmark = pytest.mark.e2e


def upgrades(standin):
    return [request for request in standin.requests if request.upgrade and request.status == 101]


@pytest.mark.parametrize("login", [API_KEY, SIGNIN, CODEX])
def test_the_socket_is_open_before_the_first_prompt_and_outlives_pi(world, standin, login):
    world.pitap("tier", "fast")
    pi = world.pi_session(login=login)
    (handshake,) = wait_until(lambda: upgrades(standin))
    assert standin.turns == []
    assert pi.prompt("one").errors == []
    pi.close()

    assert world.pi("--continue", "two", login=login).errors == []
    assert routes(standin) == ["full", "delta"]
    assert {turn.connection for turn in standin.turns} == {handshake.connection}


@pytest.mark.parametrize("login", [API_KEY, CODEX])
def test_escape_before_the_first_event_stops_the_model(world, standin, login):
    gate = Gate()
    standin.reply(Reply("Late", before=gate))
    pi = world.pi_session(login=login)
    pi.command("prompt", message="one")
    gate.wait()
    pi.command("abort")

    wait_until(lambda: standin.turns[0].connection.closed)
    assert pi.prompt("two").errors == []
    assert routes(standin) == ["full", "full"]
    assert [turn["outcome"] for turn in world.turns(2)] == ["cancelled", "completed"]


@pytest.mark.parametrize("login", [API_KEY, CODEX])
def test_typing_preloads_the_history_of_a_resumed_session(world, standin, login):
    world.pi("word " * 20_000, login=login)
    world.pitap("stop")
    world.settings(native={"preload": True})
    terminal = world.pi_terminal("--continue", login=login)
    terminal.wait_for("Hello from the stand-in")
    wait_until(lambda: len(upgrades(standin)) == 2)
    terminal.type("two")
    assert world.turns(2)[1]["kind"] == "prewarm"
    terminal.press("Enter")
    world.turns(3)

    first, preload, resumed = standin.turns
    assert (preload.body["generate"], routes(standin)) == (False, ["full", "full", "delta"])
    assert resumed.full_input[: len(first.full_input)] == first.full_input
    assert resumed.prompt == "two"
    assert len(resumed.raw) < 1000
