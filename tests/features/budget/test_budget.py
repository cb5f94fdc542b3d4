"""A stop holds whatever else fails, and no failure costs a turn where there is no stop."""

import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from mitmproxy import http

from pitap.app.hub import Hub
from pitap.app.turns import Turns
from pitap.proxy.requests import edit_http
from pitap.store.paths import Paths
from pitap.util.errors import Refused
from pitap.wire.turn import Origin, Turn

pytestmark = pytest.mark.anyio
API_KEY = Origin("api.openai.com", "api_key", "pi", "sse")
CODEX = Origin("chatgpt.com", "codex", "pi", "sse")


@pytest.fixture
async def hub(tmp_path):
    async with Hub(Paths(tmp_path, tmp_path)) as hub:
        hub.service(Turns).store(Turn(time.time(), login="api_key", cost_usd=500))
        await hub.ledger.settle()
        yield hub


async def send(hub, origin=API_KEY):
    request = http.Request.make("POST", "https://api.openai.com/v1/responses", b'{"model": "gpt-6.2-sol"}')
    outgoing = await edit_http(hub, origin, request)
    return outgoing.begin(hub, request.url, [])


def fail(_):
    raise ValueError


@contextmanager
def unreadable(hub):
    with closing(sqlite3.connect(hub.paths.ledger)) as db:
        db.executescript("ALTER TABLE turns RENAME TO away; ALTER TABLE quota_latest RENAME TO gone")
        yield
        db.executescript("ALTER TABLE away RENAME TO turns; ALTER TABLE gone RENAME TO quota_latest")


async def test_a_failed_edit_does_not_get_past_a_stop(hub):
    hub.hooks.edit.add(fail)
    assert "an edit failed" in (await send(hub)).exchange.notes[0]
    await hub.change_settings({"budget.dollars.stop": 25})
    with pytest.raises(Refused, match=r"\$500\.00"):
        await send(hub)


async def test_a_gate_that_fails_lets_nothing_through(hub):
    hub.hooks.admit.add(fail)
    with pytest.raises(Refused, match="could not be checked"):
        await send(hub)
    assert not hub.service(Turns).in_flight


@pytest.mark.parametrize(("kind", "origin"), [("dollars", API_KEY), ("quota", CODEX)])
async def test_an_unreadable_ledger_holds_a_stop_and_nothing_else(hub, kind, origin):
    await hub.change_settings({f"budget.{kind}.warn": 1})
    await send(hub, origin)
    with unreadable(hub):
        await send(hub, origin)
        await hub.change_settings({f"budget.{kind}.stop": 25})
        with pytest.raises(Refused, match="the ledger cannot be read"):
            await send(hub, origin)
        await send(hub, replace(origin, client="my-script"))
        (line,) = await hub.hooks.held_back(hub.settings.get())
        assert line.startswith("new turns are stopped: Cannot read the ledger")
    await send(hub, CODEX)


async def test_the_days_spending_is_read_once_the_ledger_is_back(hub):
    await hub.change_settings({"budget.dollars.stop": 25})
    with unreadable(hub), pytest.raises(Refused, match="the ledger cannot be read"):
        await send(hub)
    with pytest.raises(Refused, match=r"\$500\.00"):
        await send(hub)


async def test_the_days_spending_survives_a_jump_of_the_clock(hub, monkeypatch):
    await hub.change_settings({"budget.dollars.stop": 25})
    tomorrow = time.time() + 86400
    with monkeypatch.context() as jump:
        jump.setattr(time, "time", lambda: tomorrow)
        (await send(hub)).close("client")
    with pytest.raises(Refused, match=r"\$500\.00"):
        await send(hub)


async def test_a_misspelled_limit_holds_its_kind_of_spending(hub):
    hub.paths.settings.write_text("[budget.dollars]\nstopp = 25\n")
    with pytest.raises(Refused, match="stopp"):
        await send(hub)
    await send(hub, CODEX)
    hub.paths.settings.write_text("[budget.dollars]\nstop = 900\n")
    await send(hub)
