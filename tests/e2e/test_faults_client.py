"""A client that goes away, or stops reading."""

import json
import socket
import time

import httpx
import pytest

from tests.standin import API_KEY, CODEX, Event, Gate, Reply, Silence
from tests.support import wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("relayed")]

FLOOD = 400
BIG_DELTA = {"type": "response.output_text.delta", "output_index": 0, "delta": "x" * 250_000}


def assert_cancelled(world, standin, count):
    wait_until(lambda: [turn.connection.closed for turn in standin.turns] == [True] * count)
    turns = world.turns(count)
    assert [(turn["outcome"], turn["closed_by"]) for turn in turns] == [("cancelled", "client")] * count


def test_leaving_an_sse_turn_stops_it_upstream(world, standin):
    client = world.client()
    standin.reply(Reply("So far", Silence()), Silence())
    with client.stream() as response:
        next(response.iter_bytes())
    client.http.timeout = httpx.Timeout(60, read=1)
    assert isinstance(client.sse().error, httpx.ReadTimeout)
    assert_cancelled(world, standin, 2)


def test_leaving_a_websocket_turn_stops_it_upstream(world, standin):
    client = world.client()
    for polite in (True, False):
        standin.reply(Reply("So far", gate := Gate()))
        turn = client.websocket()
        turn.send()
        gate.wait()
        if polite:
            turn.close()
        else:
            turn.connection.socket.shutdown(socket.SHUT_RDWR)
    assert_cancelled(world, standin, 2)


def test_a_cancelled_upload_is_not_finished_for_nobody(world, standin):
    standin.uplink = 4_000_000
    client = world.client(API_KEY)
    client.http.timeout = httpx.Timeout(60, read=1)
    assert isinstance(client.sse("x" * 40_000_000).error, httpx.ReadTimeout)

    assert world.turns()[0]["outcome"] == "cancelled"
    wait_until(lambda: not [one for one in standin.open_connections if one.host == "api.openai.com"])
    assert standin.turns == []


def test_half_a_request_goes_nowhere(world, standin):
    client = world.client(API_KEY)

    def broken_upload():
        yield json.dumps(client.body()).encode()
        raise ConnectionAbortedError

    with pytest.raises((ConnectionAbortedError, httpx.TransportError)):
        client.http.post(f"https://{client.address}", headers=client.headers, content=broken_upload())
    assert client.sse().completed
    assert len(standin.turns) == 1
    assert [turn["outcome"] for turn in world.turns()] == ["completed"]


@pytest.mark.parametrize(("login", "transport"), [(CODEX, "auto"), (API_KEY, "sse")])
def test_escape_in_pi_is_a_cancellation(world, standin, login, transport):
    standin.reply(Reply("So far", Silence()))
    session = world.pi_session(login=login, transport=transport)
    session.command("prompt", message="Hello")
    session.wait_for("message_update")
    session.command("abort")
    assert_cancelled(world, standin, 1)
    assert session.prompt("Again").stop_reason == "stop"


def held_up(turn):
    """How many events had left the server when it could send no more."""
    sent = -1
    while sent != len(turn.events) or sent < 4:
        sent = len(turn.events)
        time.sleep(0.5)
    return sent


def test_an_sse_reader_that_stalls_holds_the_server_back(world, standin):
    standin.reply(Reply(*[Event(BIG_DELTA)] * FLOOD))
    with world.client().stream() as response:
        assert held_up(standin.turns[0]) < FLOOD / 2, "the proxy is hoarding the answer"
        assert world.client().sse().completed
        assert response.read() == standin.turns[0].sent
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2


def test_a_websocket_reader_that_stalls_holds_the_server_back(world, standin):
    standin.reply(Reply(*[Event(BIG_DELTA)] * FLOOD))
    stalled = world.client().websocket(compression=None)
    stalled.send()
    assert held_up(wait_until(lambda: standin.turns)[0]) < FLOOD / 2, "the proxy is hoarding the answer"
    assert world.client().turn("websocket").completed
    assert stalled.answer().events == standin.turns[0].events
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2
