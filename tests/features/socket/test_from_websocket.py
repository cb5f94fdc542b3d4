"""The turns that pi sends on its own WebSocket, with the Codex login."""

import pytest

from tests.standin import CODEX, Close, Cut, Reply, Status, rules
from tests.support import wait_until
from tests.support.talk import Talk, routes

pytestmark = pytest.mark.e2e


@pytest.fixture
def talk(world):
    return Talk(world, CODEX, "websocket")


def test_one_socket_outlives_those_of_pi(world, standin, talk):
    answer = talk.say("長い" * 100_000)
    assert answer.events == standin.turns[0].events
    talk.say()
    talk.hang_up()
    talk.say()
    talk.transport = "sse"
    assert talk.say().completed

    assert routes(standin) == ["full", "delta", "delta", "delta"]
    assert standin.turns[-1].full_input == talk.history[:-1]
    (connection,) = {turn.connection for turn in standin.turns}
    assert sum(turn["sent_bytes"] for turn in world.turns(4)) < connection.bytes_up < 10_000


def test_a_change_of_tier_and_a_lost_socket_go_unseen(world, standin, talk):
    talk.say()
    socket = talk.socket
    world.pitap("tier", "fast")
    talk.say()
    talk.say()
    standin.close_connections()
    wait_until(lambda: standin.turns[-1].connection.closed)
    world.pitap("status")
    assert talk.say().completed

    assert talk.socket is socket
    assert routes(standin) == ["full", "full", "delta", "full"]
    assert standin.turns[-1].full_input == talk.history[:-1]
    hints = [turn.headers.get("x-codex-routing-hint") for turn in standin.turns]
    assert hints == [None, *["model=gpt-6.2-sol;tier=priority"] * 3]
    assert [turn["outcome"] for turn in world.turns(4)] == ["completed"] * 4


def test_errors_and_endings_reach_pi_as_they_came(world, standin, talk):
    limit = Status.error(429, "Used up", {"x-codex-primary-used-percent": "100"}, type="usage_limit_reached")
    standin.reply("One.", limit, Reply("Half", Close(1011, "Sorry")))
    talk.say()

    assert talk.say().events[-1] == limit.frame()
    closed = talk.say().error.rcvd
    assert (closed.code, closed.reason) == (1011, "Sorry")
    assert routes(standin) == ["full", "delta", "full"]
    other = Talk(world, CODEX, "websocket")
    standin.reply(Reply("Half", Cut()))
    assert other.say().error.rcvd is None


def test_what_pitap_made_of_a_request_is_not_held_against_pi(world, standin, talk):
    talk.say()
    world.pitap("tier", "fast")
    standin.reply(Status.error(400, "No such item."))
    assert talk.say().completed
    assert routes(standin) == ["full", "full", "full"]

    other = Talk(world, CODEX, "websocket")
    other.say()
    other.hang_up()
    standin.reply(Status.error(400, "No."))
    assert other.say().completed
    assert other.say().completed
    assert routes(standin)[3:] == ["full", "delta", "full", "full"]
    assert standin.turns[-1].full_input == other.history[:-1]


def test_a_request_that_is_too_large_ends_the_socket_unsent(world, standin, talk):
    assert talk.say("x" * rules.MAX_MESSAGE).error
    assert standin.turns == []
    assert [(turn["outcome"], turn["error"], turn["cost_usd"]) for turn in world.turns(1)] == [
        ("failed", "too_large", None)
    ]


def test_lanes_and_the_setting_bring_the_relay_back(world, standin, talk):
    assert Talk(world, CODEX, "websocket").say(stream_id="a").completed
    talk.say()
    world.pitap("config", "set", "native.websocket", "false")
    assert talk.say().completed

    assert [turn["saved_bytes"] is None for turn in world.turns(3)] == [True, False, True]
