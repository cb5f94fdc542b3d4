"""Connections that are ready before a turn, and what happens when they go stale."""

import asyncio
import time

import pytest

from pitap.app.hub import Hub
from pitap.proxy.connection import Connection
from pitap.proxy.dialer import Dialer
from tests.standin import API_KEY
from tests.support import eventually, wait_until

pytestmark = pytest.mark.e2e

HOST = "api.openai.com"


def to_api(connections):
    return [connection for connection in connections if connection.host == HOST]


def test_pi_finds_a_connection_ready_that_has_carried_no_request(world, standin):
    pi = world.pi_session(login=API_KEY)
    pi.command("get_state")
    (warm,) = wait_until(lambda: to_api(standin.open_connections))
    assert warm.requests == 0

    pi.prompt("one")
    # Longer than pi keeps an idle connection by itself.
    time.sleep(5)
    pi.prompt("two")
    assert [turn.connection for turn in standin.turns] == [warm, warm]


@pytest.mark.parametrize("reset", [False, True])
def test_the_servers_idle_close_costs_no_turn(world, standin, reset):
    pi = world.pi_session(login=API_KEY)
    for prompt in ("one", "two"):
        wait_until(lambda: to_api(standin.open_connections))
        standin.close_connections(reset=reset)
        assert pi.prompt(prompt).errors == []
    assert [turn.prompt for turn in standin.turns] == ["one", "two"]


def test_warming_can_be_switched_off(world, standin):
    world.pitap("config", "set", "proxy.warm", "false")
    world.pi_session(login=API_KEY).command("get_state")
    assert to_api(standin.connections) == []


@pytest.mark.anyio
@pytest.mark.parametrize("event", [None, "sleep", "network change"])
async def test_a_spare_is_not_used_after_sleep_or_a_change_of_network(inside, standin, monkeypatch, event):
    async with Hub() as hub:
        dialer = Dialer(hub)
        dialer.expect(HOST)
        await eventually(lambda: dialer._spares[HOST]._connection)
        if event == "sleep":
            monkeypatch.setattr(time, "time", lambda wall=time.time: wall() + 600)
        elif event:
            await asyncio.sleep(1.1)
            monkeypatch.setattr(Connection, "_route_changed", lambda _: True)

        connection = await dialer.open(HOST, 443, tls=True)
        assert len(standin.connections) == (2 if event else 1)
        assert not connection.is_stale()
        connection.abort()
