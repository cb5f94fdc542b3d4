"""Connections that are ready before a turn, and what happens when they go stale."""

import asyncio
import time

import pytest

from pitap.app.hub import Hub
from pitap.proxy.connection import Connection
from pitap.proxy.dialer import Dialer
from pitap.wire.routes import Route
from tests.standin import API_KEY, Gate
from tests.support import eventually, wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("relayed")]

HOST = "api.openai.com"


def to_api(connections):
    return [connection for connection in connections if connection.host == HOST]


def test_a_connection_is_opened_as_pi_starts(world, standin):
    world.pi_session(login=API_KEY).command("get_state")
    wait_until(lambda: to_api(standin.connections))
    assert standin.turns == []


@pytest.mark.parametrize("reset", [False, True])
def test_the_servers_idle_close_costs_no_turn(world, standin, reset):
    pi = world.pi_session(login=API_KEY)
    for prompt in ("one", "two"):
        wait_until(lambda: to_api(standin.connections))
        standin.close_connections(reset=reset)
        assert pi.prompt(prompt).errors == []
    assert [turn.prompt for turn in standin.turns] == ["one", "two"]


def test_warming_can_be_switched_off(world, standin):
    world.pitap("config", "set", "proxy.warm", "false")
    world.pi_session(login=API_KEY).command("get_state")
    assert to_api(standin.connections) == []


@pytest.mark.anyio
@pytest.mark.parametrize("event", [None, "sleep", "network change", "idleness"])
async def test_a_spare_is_used_only_while_it_cannot_have_died(inside, standin, monkeypatch, event):
    async with Hub() as hub:
        dialer = Dialer(hub)
        dialer.expect(HOST)
        spare, _ = dialer._spares[HOST, Route()]
        await spare
        if event == "sleep":
            monkeypatch.setattr(time, "time", lambda wall=time.time: wall() + 600)
        elif event == "network change":
            await asyncio.sleep(1.1)
            monkeypatch.setattr(Connection, "_route_changed", lambda _: True)
        elif event == "idleness":
            await eventually(lambda: standin.connections[0].closed)

        connection = await dialer.open(HOST, 443, tls=True)
        assert (connection is spare.result()) == (event is None)
        assert not connection.is_stale()
        connection.abort()


@pytest.mark.anyio
async def test_an_attempt_that_hangs_is_overtaken_and_closed(inside, standin):
    standin.fail_connect(gate := Gate())
    async with Hub() as hub:
        connection = await Dialer(hub).open(HOST, 443, tls=True)
        gate.release()
        await eventually(lambda: standin.connections[0].closed)
        assert not standin.connections[1].closed
        connection.abort()
