"""The dashboard in a real terminal, and the forecast wherever it shows."""

import re
import time

import pytest

from pitap.wire.turn import Turn
from tests.standin import Gate, Reply, Usage, Window
from tests.support import ledger, wait_until
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e


def burn(world, standin):
    """An hour in which 40% of the five-hour window went."""
    now = time.time()
    reset_at = int(now + 4 * 3600)
    ledger.add_readings(world, 18000, reset_at, [(now - 3600 + n * 90, n) for n in range(40)])
    standin.limits.primary = Window(40, 300, reset_at)
    return now + 1.5 * 3600


def test_the_forecast_shows_in_usage_and_the_footer_until_a_reset(world, standin):
    runs_out = burn(world, standin)
    pi = world.pi_terminal(columns=160)
    in_footer = re.compile("% left.*runs out")
    pi.wait_for(in_footer)
    assert world.pitap("usage").stdout.count("runs out") == 1
    short, weekly = world.json("top")["windows"]
    assert abs(short["forecast"]["runs_out_at"] - runs_out) < 600
    assert weekly["forecast"] is None
    standin.limits.primary = Window(0, 300, int(time.time() + 18000))
    pi.submit("hello")
    pi.wait_for(in_footer, gone=True)
    assert not re.search("runs out|lasts until", world.pitap("usage").stdout)


def test_it_follows_a_turn_explains_it_and_switches_tiers(world, standin):
    burn(world, standin)
    ledger.add_turns(world, [Turn(time.time(), project="/src/[red]\x1b[2Jx", outcome="completed")])
    gate, client = Gate(), world.client(session="abc")
    standin.reply(Reply("a", usage=Usage(input=9000)), Reply("some words", gate, usage=Usage(input=9000)))
    client.sse()
    top = world.terminal(PITAP, "top", columns=110, rows=32)
    screen = top.wait_for("runs out")
    assert "60% left" in screen
    top.wait_for("[red][2Jx")
    assert re.search("[\u2801-\u28ff]", top.wait_for("100%┤"))
    socket = client.websocket()
    socket.send(reasoning={"effort": "high"})
    top.wait_for(re.compile(r"abc.*● \d+s ~3 tok"))
    gate.release()
    top.wait_for("miss: effort")
    top.press("e")
    top.wait_for("the effort changed from medium to high")
    top.press("Escape")
    top.wait_for("Esc closes", gone=True)

    top.press("f")
    top.wait_for("Tier Fast (everywhere)")
    top.press("s", "t")
    top.wait_for("Tier for session")
    top.press("Down", "Down", "Down", "Enter")
    top.wait_for("Yes, use it")
    assert world.json("tier")["sessions"][0]["tier"] == "fast"
    top.press("Down", "Enter")
    wait_until(lambda: world.json("tier")["sessions"][0]["tier"] == "ultrafast")
    assert world.json("tier")["tier"] == "fast"
    top.press("q")
    assert top.wait_for_exit() == 0


def test_it_starts_empty_survives_any_size_and_finds_a_later_daemon(world):
    top = world.terminal(PITAP, "top", columns=80, rows=24)
    top.wait_for("The daemon is not running")
    top.press("e", "w")
    top.wait_for("no recent turn")
    top.resize(12, 4)
    world.client().sse()
    top.resize(100, 30)
    top.wait_for("Today 1 turn")
    top.press("C-c")
    assert top.wait_for_exit() == 0
    assert world.pitap("top", check=False).returncode == 2
