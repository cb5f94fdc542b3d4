"""The everyday commands, and the daemon's start and size."""

import functools
import socket
import statistics
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil

from bench.harness import Figure, megabytes, settle, timed
from tests.support import wait_until
from tests.support.world import PITAP

# By then the daemon has made its first call for the Codex login, and has given back what it can.
REST_SECONDS = 6
LIMITS_MS = {
    "tier": 100,
    "tier fast": 100,
    "status": 100,
    "status --line": 100,
    "env": None,
    "--help": 150,
    "log": None,
    "last": None,
    "config": None,
}


def _time_to_listen(world, port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    world.pitap("stop")
    start = time.perf_counter()
    world.spawn(PITAP, "serve", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(listening, interval=0.005)
    took = (time.perf_counter() - start) * 1000
    wait_until(world.daemon)
    return took


def run(bench):
    with bench.world() as world:
        port = urlsplit(world.start()["HTTPS_PROXY"]).port
        starts = [_time_to_listen(world, port) for _ in range(bench.scale(5, 1))]
        yield Figure("Daemon listening after", statistics.median(starts), "ms", at_most=1000)

        time.sleep(REST_SECONDS)
        yield Figure("Daemon's memory when idle", megabytes(world.daemon()), "MB", at_most=120)
        client = world.client()
        for _ in range(bench.scale(50, 5)):
            assert client.sse().completed
        time.sleep(REST_SECONDS)
        yield Figure("Daemon's memory when idle after some turns", megabytes(world.daemon()), "MB")

        settle(world.daemon())
        # Most people set no PITAP_HOME, and finding the usual folders takes time. These lead to the same one.
        usual = {"PITAP_HOME": None, "XDG_CONFIG_HOME": world.root, "XDG_STATE_HOME": world.root}
        env = usual if psutil.LINUX else None
        commands = {name: functools.partial(world.pitap, *name.split(), env=env) for name in LIMITS_MS}
        floors = {
            "Python doing nothing": functools.partial(world.run, sys.executable, "-c", ""),
            "Python importing click": functools.partial(world.run, sys.executable, "-c", "import click"),
        }
        took = bench.interleave(
            {n: timed(work) for n, work in (floors | commands).items()}, bench.scale(21, 3)
        )
        yield from (Figure(name, took[name], "ms") for name in floors)
        yield from (Figure(f"`pitap {name}`", took[name], "ms", at_most=LIMITS_MS[name]) for name in commands)
