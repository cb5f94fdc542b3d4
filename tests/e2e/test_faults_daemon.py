"""Trouble on the user's own machine. Traffic flows on, nothing is lost, and `status` tells."""

import contextlib
import datetime
import json
import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pitap.store import certs
from pitap.store.paths import Paths
from tests.standin import API_KEY, Gate, Reply
from tests.support import wait_until
from tests.support.client import MODEL
from tests.support.daemons import kill, start_with
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e


@pytest.fixture
def paths(world):
    return Paths(world.pitap_home, world.pitap_home)


def outcomes(world, count):
    return [turn["outcome"] for turn in world.turns(count)]


def status_tells(world, words):
    def status():
        return " ".join(world.pitap("status", check=False).stdout.split())

    wait_until(lambda: words in status(), lambda: f"{words!r} in: {status()}")


def start_with_movable(world, *clocks):
    """Start a daemon, and return a function that sets these clocks of its `time` module ahead."""
    offset = world.root / "offset"
    offset.touch()
    code = f"""
import os, time
for name in {clocks!r}:
    setattr(time, name, lambda real=getattr(time, name): real() + os.path.getmtime({str(offset)!r}) - 1e6)
"""

    def move(seconds):
        os.utime(offset, (0, 1e6 + seconds))

    move(0)
    start_with(world, code)
    return move


def test_kill_9_during_writes(world, standin, paths):
    world.pitap("tier", "fast")
    stored = 0
    for _ in range(3):
        world.start()
        stop = threading.Event()

        def work(client, stop=stop):
            while not stop.is_set():
                client.sse()

        with ThreadPoolExecutor() as pool:
            for _ in range(3):
                pool.submit(work, world.client())
            try:
                stored = len(world.turns(stored + 20))
                kill(world)
            finally:
                stop.set()

    with contextlib.closing(sqlite3.connect(paths.ledger)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    world.start()
    assert world.client().sse().completed
    assert stored < len(world.turns(stored + 1)) <= len(standin.turns)
    assert {turn.body["service_tier"] for turn in standin.turns} == {"priority"}
    assert not list(world.pitap_home.glob("*damaged*"))


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_a_turn_that_a_killed_daemon_carried_is_recorded_once(world, standin, paths, transport):
    def in_flight():
        with contextlib.closing(sqlite3.connect(paths.ledger)) as db:
            return db.execute("SELECT count(*) FROM unfinished").fetchone()[0]

    world.pitap("tier", "fast")
    standin.reply(Reply("Slow", slow := Gate()), Reply("So far", last := Gate()))
    with ThreadPoolExecutor() as pool:
        pool.submit(world.client().turn, transport)
        slow.wait()
        world.json("log")
        wait_until(in_flight)
        slow.release()
        assert (outcomes(world, 1), in_flight()) == (["completed"], 0)
        pool.submit(world.client().turn, transport)
        last.wait()
        wait_until(in_flight)
        kill(world)
    for _ in range(2):
        world.pitap("restart")
        assert outcomes(world, 2) == ["completed", "cut"]
    turn = world.turns(2)[1]
    assert (turn["tier_sent"], turn["closed_by"], turn["cost_is_estimate"]) == ("priority", "proxy", True)
    assert "The daemon was killed" in world.pitap("why").stdout


def test_pi_outlives_a_daemon_killed_mid_turn(world, standin):
    world.pi_settings(retry={"baseDelayMs": 200, "maxRetries": 10})
    standin.reply(Reply("So far", gate := Gate()))
    session = world.pi_session(login=API_KEY)
    session.command("prompt", message="Hello")
    gate.wait()
    kill(world)
    session.wait_for("auto_retry_start")
    world.start()
    assert session.wait_for("auto_retry_end")["success"]
    wait_until(lambda: outcomes(world, 1)[-1] == "completed")


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_a_stop_mid_turn_cuts_it_and_says_so(world, standin, transport):
    standin.reply(Reply("So far", gate := Gate()))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(world.client().turn, transport)
        gate.wait()
        world.pitap("stop")
        assert answer.result().error
    assert [(turn["outcome"], turn["closed_by"]) for turn in world.turns()] == [("cut", "proxy")]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can change the limits of a running process")
def test_a_full_disk(world, paths):
    client = world.client()
    world.pitap("tier", "fast")
    assert client.sse().completed
    world.turns(1)
    settings = paths.settings.read_bytes()

    daemon = world.daemon()
    usual = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))  # No file can take another byte.
    assert [client.turn(transport).completed for transport in ("sse", "websocket")] == [True, True]
    status_tells(world, "Cannot write")
    assert "Cannot write" in world.pitap("tier", "off").stdout
    assert client.sse().completed
    assert paths.settings.read_bytes() == settings

    daemon.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert [turn["tier_sent"] for turn in world.turns(4)] == ["priority"] * 3 + [None]
    wait_until(lambda: 'tier = "off"' in paths.settings.read_text(), paths.settings.read_text)
    assert not list(world.pitap_home.glob("*damaged*"))


def test_a_locked_ledger(world, paths):
    client = world.client()
    assert client.sse().completed
    world.turns(1)
    with contextlib.closing(sqlite3.connect(paths.ledger, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert [client.sse().completed for _ in range(3)] == [True] * 3
        status_tells(world, "locked")
    assert outcomes(world, 4) == ["completed"] * 4


@pytest.mark.parametrize("keep", [0, 4096], ids=["all of it", "past the first page"])
def test_a_damaged_ledger_is_set_aside(world, paths, keep):
    assert world.client().sse().completed
    world.turns(1)
    world.pitap("stop")
    with contextlib.closing(sqlite3.connect(paths.ledger)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damaged = paths.ledger.read_bytes()[:keep].ljust(paths.ledger.stat().st_size, b"\xa5")
    paths.ledger.write_bytes(damaged)

    world.start()
    assert world.client().sse().completed
    assert outcomes(world, 1) == ["completed"]
    status_tells(world, "damaged")
    assert [kept.read_bytes() for kept in world.pitap_home.glob("ledger-damaged-*.db")] == [damaged]


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_settings_edited_mid_turn(world, standin, paths, transport):
    client = world.client()
    world.pitap("tier", "fast")
    standin.reply(Reply("So far", gate := Gate()))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.turn, transport)
        gate.wait()
        world.pitap("tier", "standard")
        paths.settings.write_text(paths.settings.read_text() + "\nbroken = [\n")
        status_tells(world, "settings.toml")
        gate.release()
        assert first.result().completed
    assert client.turn(transport).completed

    fast, standard = world.turns(2)
    assert (fast["tier_sent"], standard["tier_requested"]) == ("priority", "standard")
    assert fast["cost_usd"] == pytest.approx(2 * standard["cost_usd"])


def test_several_starts_at_once_share_one_daemon(world):
    starts = [world.spawn(PITAP, "start") for _ in range(4)]
    said = {start.communicate() for start in starts}
    assert [start.returncode for start in starts] == [0] * 4
    [(output, _)] = said
    assert f"pid {world.daemon().pid}" in output
    assert world.client().sse().completed


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_the_clock_jumps_mid_turn(world, standin, jump):
    move_clocks = start_with_movable(world, "time")
    session = world.pi_session()
    standin.reply(Reply("So far", gate := Gate()))
    started = time.monotonic()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(session.prompt, "One")
        gate.wait()
        move_clocks(jump)
        gate.release()
        assert first.result().errors == []
    assert session.prompt("Two").errors == []

    elapsed_ms = (time.monotonic() - started) * 1000
    assert [(turn.prompt, turn.transport) for turn in standin.turns] == [
        ("One", "websocket"),
        ("Two", "websocket"),
    ]
    turns = world.turns(2)
    assert [turn["outcome"] for turn in turns] == ["completed"] * 2
    assert all(0 <= turn["ttft_ms"] <= turn["duration_ms"] <= elapsed_ms for turn in turns)


@pytest.mark.parametrize(("minutes", "outcome"), [(20, ("completed", None)), (180, ("cut", "proxy"))])
def test_a_long_silence_is_cut_only_past_the_idle_limit(world, standin, minutes, outcome):
    """A Flex request can wait a quarter of an hour for its first byte."""
    standin.catalog.api_flex.add(MODEL)
    move_clocks = start_with_movable(world, "time", "monotonic")
    gates = [Gate() for _ in range(3)]
    replies = [Reply("Late", before=gates[0]), Reply("So", gates[1], " late"), Reply("Late", before=gates[2])]
    with ThreadPoolExecutor() as pool:
        answers = []
        for transport, reply, gate in zip(("sse", "sse", "websocket"), replies, gates, strict=True):
            standin.reply(reply)
            answers.append(pool.submit(world.client(API_KEY).turn, transport, service_tier="flex"))
            gate.wait()
        world.json("status")
        move_clocks(minutes * 60)
        world.json("status")  # Wakes the daemon, whose timers are now overdue.
        for gate in gates:
            gate.release()
        assert [answer.result().completed for answer in answers] == [outcome[0] == "completed"] * 3
    assert [(turn["outcome"], turn["closed_by"]) for turn in world.turns(3)] == [outcome] * 3


@pytest.mark.parametrize("days", [3, -1])
def test_an_expiring_certificate_is_renewed_at_the_start(world, paths, days):
    paths.certs.mkdir(parents=True)
    certs.leaf_file(paths).write_bytes(certs.issue(datetime.timedelta(days=days)))
    assert world.client().sse().completed
    assert certs.expiry(paths) > datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=365)


def test_a_certificate_that_expires_under_a_running_daemon_is_announced(world):
    start_with(
        world,
        "import datetime\nfrom pitap.store import certs\nissue = certs.issue\n"
        "certs.issue = lambda: issue(datetime.timedelta(days=3))",
    )
    status_tells(world, "about to expire")


@pytest.mark.parametrize("content", [b"", b"\x00" * 100, b"[]", json.dumps({"port": "x"}).encode()])
def test_state_files_left_damaged_by_a_power_cut(world, paths, content):
    paths.certs.mkdir(parents=True)
    for file in (paths.daemon, paths.daemon_lock, paths.listener, paths.ca, certs.leaf_file(paths)):
        file.write_bytes(content)
    assert world.client().sse().completed
