"""Importing 1 GB of pi's session files, beside ccusage; and listing 300,000 turns."""

import inspect
import random
import subprocess
import time

from bench.cases.insight import fill
from bench.harness import Figure
from pitap.store.ledger import Ledger
from tests.support import session_files as files
from tests.support.world import PITAP

TURNS_PER_SESSION = 200
# A tool's result is up to this much source code. With it, a turn takes about 10 kB.
RESULT = inspect.getsource(random)[:16_000]


def write_sessions(world, size):
    rng = random.Random(0)
    at = time.time() - 300 * 86400
    written = 0
    while written < size:
        at += 4 * 3600
        session = f"session-{at:.0f}"
        entries = [files.pi_header(session, at), *files.pi_work(rng, at, TURNS_PER_SESSION, RESULT)]
        written += files.write(files.pi_path(world.agent_dir, session, at), entries).stat().st_size


def timed(work):
    """What `work` gives, and the seconds that it took."""
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def run(bench):
    yield from importing(bench)
    yield from listing(bench)


def importing(bench):
    megabytes = bench.scale(1000, 100)
    with bench.world() as world:
        write_sessions(world, megabytes * 10**6)
        world.pitap("log")
        outcome, ours = timed(lambda: world.json("history", "import"))
        again, repeat = timed(lambda: world.json("history", "import"))
        totals, theirs = timed(lambda: files.ccusage_totals(world))
        assert (outcome["unreadable"], again["bytes_read"]) == ([], 0)
        files.assert_same_totals(world.json("stats", "--since", "all")["total"], totals)
    what = f"{megabytes:,} MB, {outcome['imported']:,} turns"
    yield Figure(f"pitap history import, {what}", ours, "s", at_most=5)
    yield Figure("pitap history import, with nothing new", repeat, "s")
    yield Figure("ccusage on the same files", theirs, "s")
    yield Figure("pitap's time as a share of ccusage's", 100 * ours / theirs, "%", at_most=50)


def listing(bench):
    count = bench.scale(300_000, 40_000)
    with bench.world() as world:
        Ledger(world.pitap_home / "ledger.db", print).read_now(lambda db: fill(db, count, time.time()))
        world.start()
        world.pitap("log")
        before = world.daemon().memory_info().rss
        for options in ("--limit 0", "--limit 0 --json"):
            process = world.spawn(PITAP, "log", *options.split(), stdout=subprocess.PIPE, encoding=None)
            lines, took = timed(lambda process=process: sum(1 for _ in process.stdout))
            assert process.wait() == 0
            assert lines == count + 2
            yield Figure(f"pitap log {options}, {count:,} turns", took, "s", at_most=5)
        growth = (world.daemon().memory_info().rss - before) / 2**20
        yield Figure("the daemon's growth meanwhile", growth, "MB", at_most=1)
