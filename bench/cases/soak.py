"""20,000 turns from 50 clients, with faults, a kill and a restart: nothing lost, leaked or left growing."""

import itertools
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil

from bench.harness import Figure, megabytes, settle
from bench.load.service import started
from bench.soak import scan
from bench.soak.script import COOKIE, TALLY
from bench.soak.worker import PLANTED_PROMPT, Worker
from tests.support import wait_until
from tests.support.daemons import kill
from tests.support.world import PITAP

BY_NAME_ONLY = True
CLIENTS = 50
# Shares of the turns. The third daemon fills its rings and pools, and growth is measured from there.
KILLED_AT = 0.05
RESTARTED_AT = 0.1
WARM_AT = 0.3
TIME_LIMIT = 30 * 60


def _drive(workers, numbers, daemon, deadline):
    """Share out the turns, and return the daemon's peak memory."""

    def work(worker, share):
        for number in share:
            assert time.monotonic() < deadline, "the soak ran out of time"
            worker.take_turn(number)

    peak = 0
    with ThreadPoolExecutor(len(workers)) as pool:
        jobs = [pool.submit(work, worker, numbers[i :: len(workers)]) for i, worker in enumerate(workers)]
        while wait(jobs, timeout=0.2).not_done:
            peak = max(peak, megabytes(daemon))
    for job in jobs:
        job.result()
    return peak


def _kill_and_heal(world, workers):
    """Kill the daemon between turns, and let an open pi bring it back."""
    pi = world.pi_session()
    pi.command("get_state")
    world.json("log")  # Answers once the ledger has been written.
    kill(world)
    wait_until(world.daemon)
    pi.close()
    for worker in workers:
        worker.drop_socket()


def _drive_into_a_restart(world, workers, numbers, deadline):
    """Ask for a restart while every client is at work. It has to wait for all of them."""
    daemon = world.daemon()
    with ThreadPoolExecutor(1) as pool:
        driving = pool.submit(_drive, workers, numbers, daemon, deadline)
        world.pitap("restart", timeout=TIME_LIMIT)
    assert world.daemon() != daemon
    for worker in workers:
        worker.drop_socket()
    return driving.result()


def _at_rest(daemon, viewer):
    time.sleep(6)  # The daemon gives back its free memory after five quiet seconds.
    settle(viewer)
    return {
        "daemon's memory": megabytes(daemon),
        "viewer's memory": megabytes(viewer),
        "daemon's descriptors": daemon.num_fds(),
        "daemon's threads": daemon.num_threads(),
    }


# A client holds two descriptors or none, depending on how its last turn ended; thread pools grow on demand.
ALLOWED_GROWTH = {
    "daemon's memory": (20, "MB"),
    "viewer's memory": (20, "MB"),
    "daemon's descriptors": (20, ""),
    "daemon's threads": (3, ""),
}


def _wrong_rows(world, workers):
    rows = sorted(world.json("log", "--limit", "0"), key=lambda row: row["started_at"])
    wrong = 0
    for worker in workers:
        stored = [(row["outcome"], row["input_tokens"]) for row in rows if row["session"] == worker.session]
        differing = [pair for pair in itertools.zip_longest(stored, worker.expected) if pair[0] != pair[1]]
        if differing:
            print(f"session {worker.session}: stored and expected {differing[:3]}", file=sys.stderr)
        wrong += len(differing)
    return len(rows), wrong


def _leaks(world, web_address):
    on_disk, shown = scan.files(world), scan.commands(world) | scan.feed(world) | scan.web_pages(web_address)
    # The prompt belongs in these three. Finding it shows that the scan reads what it should.
    expected = {"pitap last -n 50 --payload --json", "/feed", "mitmweb /flows/dump"}
    blind = expected - set(scan.holding(shown, PLANTED_PROMPT))
    assert not blind, f"the scan did not find the prompt in {blind}"
    # A JWT's signature is its secret part, and would be there even if the rest were cut off.
    secrets = [token[-24:] for token in world.tokens.values()]
    for name, found, places in (
        ("Files, outputs and pages with a planted token or cookie", (*secrets, COOKIE), on_disk | shown),
        ("Files with the planted prompt", (PLANTED_PROMPT,), on_disk),
    ):
        if leaks := scan.holding(places, *found):
            print(f"{name}: {leaks}", file=sys.stderr)
        yield Figure(f"{name}, of {len(places)}", len(leaks), "", at_most=0)


def run(bench):
    total = bench.scale(20_000, 1000)
    numbers = range(1, total + 1)
    killed_at, restarted_at, warm_at = (int(total * share) for share in (KILLED_AT, RESTARTED_AT, WARM_AT))
    with started("soak.script") as upstream, bench.world(upstream) as world:
        # What is kept for `last` and `context` grows up to this limit, which the warm-up has to reach.
        world.settings(history={"payload_megabytes": bench.scale(48, 8)})
        world.start()
        world.pitap("tier", "fast")
        web = world.spawn(PITAP, "web", "--no-open", stderr=(world.root / "viewer.log").open("w"))
        web_address = re.search(r"http://\S+", web.stdout.readline())[0]
        viewer = psutil.Process(web.pid)
        workers = [Worker(world, index) for index in range(CLIENTS)]

        deadline = time.monotonic() + TIME_LIMIT
        peak = _drive(workers, numbers[:killed_at], world.daemon(), deadline)
        _kill_and_heal(world, workers)
        peak = max(peak, _drive_into_a_restart(world, workers, numbers[killed_at:restarted_at], deadline))
        daemon = world.daemon()
        peak = max(peak, _drive(workers, numbers[restarted_at:warm_at], daemon, deadline))
        before = _at_rest(daemon, viewer)
        peak = max(peak, _drive(workers, numbers[warm_at:], daemon, deadline))
        after = _at_rest(daemon, viewer)

        rows, wrong = _wrong_rows(world, workers)
        arrived = json.loads(world.client(direct=True).sse(TALLY).text)
        faults = sum(outcome != "completed" for worker in workers for outcome, _ in worker.expected)
        yield Figure(
            f"Turns in the ledger ({faults:,} with a fault)", rows, "", at_most=total, at_least=total
        )
        yield Figure("Events received", sum(worker.events for worker in workers), "", at_least=total * 100)
        yield Figure("Turns that never reached the service", total - arrived["turns"], "", at_most=0)
        yield Figure("Turns that reached it twice", arrived["requests"] - arrived["turns"], "", at_most=0)
        yield Figure("Turns altered either way", sum(worker.altered for worker in workers), "", at_most=0)
        yield Figure("Turns with a wrong outcome or usage in the ledger", wrong, "", at_most=0)
        yield Figure("Daemon's peak memory", peak, "MB", at_most=250)
        for name, (allowed, unit) in ALLOWED_GROWTH.items():
            label = f"Growth of the {name} once warm (from {before[name]:.0f})"
            yield Figure(label, after[name] - before[name], unit, at_most=allowed)
        yield from _leaks(world, web_address)
