"""Restarts, upgrades and hangs, as the commands meet them."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

import pitap
from pitap.cli import daemon
from pitap.store import daemon_file
from pitap.store.paths import Paths
from tests.standin import API_KEY, Gate, Reply
from tests.support import wait_until
from tests.support.client import Client
from tests.support.daemons import start_hanging, start_with
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e


def test_stop_ends_a_daemon_that_is_still_starting(world):
    paths = Paths(world.pitap_home, world.pitap_home)
    with ThreadPoolExecutor() as pool:
        pool.submit(world.pitap, "serve", check=False)
        wait_until(lambda: daemon_file.is_locked(paths))
        assert daemon.stop(paths)
    assert not daemon_file.is_locked(paths)


def test_a_restart_waits_for_the_turns_in_flight_and_holds_up_no_other(world, standin):
    world.start()
    first = world.daemon()
    gates = [Gate(), Gate()]
    with ThreadPoolExecutor() as pool:
        answers = []
        for transport, gate in zip(("sse", "websocket"), gates, strict=True):
            standin.reply(Reply("So far", gate, " and the rest"))
            answers.append(pool.submit(world.client().turn, transport))
            gate.wait()
        called_off = world.spawn(PITAP, "restart")
        assert "Waiting" in called_off.stderr.readline()
        called_off.send_signal(signal.SIGINT)
        called_off.wait(60)
        restart = world.spawn(PITAP, "restart")
        assert "--now" in restart.stderr.readline()
        assert world.client(API_KEY).sse().completed
        assert world.daemon() == first
        for gate in gates:
            gate.release()
        assert [answer.result().text for answer in answers] == ["So far and the rest"] * 2
        assert restart.wait(60) == 0
        assert world.daemon() not in (None, first)

        standin.reply(Reply("So far", gate := Gate()))
        impatient = pool.submit(world.client().sse)
        gate.wait()
        world.pitap("restart", "--now")
        assert impatient.result().error
    assert [turn["outcome"] for turn in world.turns(4)] == ["completed"] * 3 + ["cut"]


def test_any_command_replaces_an_older_daemon_once_it_is_idle(world, standin):
    start_with(world, "import pitap\npitap.__version__ = '0.1.9'")
    stored = json.loads((world.pitap_home / "daemon.json").read_text())
    proxy = f"http://pitap:{stored['proxy_password']}@127.0.0.1:{stored['proxy_port']}"
    # `world.client` would run `pitap start`, which replaces the daemon.
    wiring = {"HTTPS_PROXY": proxy, "NODE_EXTRA_CA_CERTS": str(world.pitap_home / "certs/ca.pem")}
    client = Client(wiring, API_KEY, world.tokens[API_KEY])
    standin.reply(Reply("So far", gate := Gate()))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(client.sse)
        gate.wait()
        busy = world.pitap("status")
        assert "version 0.1.9" in busy.stdout and "still 0.1.9" in busy.stderr
        gate.release()
        assert answer.result().completed
    idle = world.pitap("status")
    assert (f"version {pitap.__version__}" in idle.stdout, idle.stderr) == (True, "")
    assert client.sse().completed


def test_a_newer_daemon_is_left_alone(world):
    start_with(world, "import pitap\npitap.__version__ = '10.0.0'")
    result = world.pitap("status")
    assert "version 10.0.0" in result.stdout and "newer" in result.stderr


def test_a_suspended_daemon_is_woken_and_a_hung_one_replaced(world):
    hang = start_hanging(world)
    first = world.daemon()
    first.suspend()
    assert world.json("status")["pid"] == first.pid

    hang()
    result = world.pitap("status", check=False)
    assert (result.returncode, "does not answer" in result.stderr) == (1, True)
    assert world.client().sse().completed
    assert world.daemon() != first


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can change the limits of a running process")
def test_rows_that_wait_for_a_full_disk_are_not_dropped_in_silence(world):
    client = world.client()
    daemon = world.daemon()
    daemon.rlimit(psutil.RLIMIT_FSIZE, (0, daemon.rlimit(psutil.RLIMIT_FSIZE)[1]))
    assert client.sse().completed
    wait_until(lambda: "Cannot write" in world.pitap("status", check=False).stdout)
    assert "could not write yet" in world.pitap("restart", check=False).stderr
    assert world.daemon() == daemon
    assert "may be lost" in world.pitap("stop").stderr


def test_the_daemon_serves_more_sessions_than_its_shell_has_descriptors(world):
    world.run("sh", "-c", "ulimit -Sn 48; pitap start")
    sockets = [world.client().websocket() for _ in range(30)]
    assert all(socket.turn().completed for socket in sockets)


def test_a_service_that_finds_a_daemon_running_ends_without_failing(world):
    world.start()
    assert world.pitap("serve", "--as-service").stderr == ""


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can change the limits of a running process")
def test_a_large_request_is_answered_with_little_memory_to_spare(world):
    client = world.client(API_KEY)
    assert client.sse().completed
    daemon = world.daemon()
    hard_limit = daemon.rlimit(psutil.RLIMIT_AS)[1]
    daemon.rlimit(psutil.RLIMIT_AS, (daemon.memory_info().vms + 40 * 2**20, hard_limit))
    assert client.sse("x" * 30 * 2**20).completed


def test_a_client_is_not_left_waiting_when_a_layer_fails(world):
    code = """
from pitap.proxy.mitm.http import DialledHttpLayer
def fail(*_, **__):
    raise MemoryError
DialledHttpLayer.get_connection = fail
"""
    start_with(world, code)
    assert isinstance(world.client(API_KEY).sse().error, httpx.RemoteProtocolError | httpx.ReadError)
    assert "MemoryError" in world.pitap("status").stdout
