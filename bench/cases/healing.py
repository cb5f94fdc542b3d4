"""What a killed daemon costs pi's next answer, and a stopped one its start."""

import statistics
import time

from bench.cases.pi import Screen, add_skill
from bench.harness import Figure, settle, timed
from tests.support import wait_until
from tests.support.daemons import kill


def _after_a_kill(bench, world):
    session = world.pi_session()

    def answer():
        assert session.prompt("Hello").errors == []

    def kill_and_answer():
        kill(world)
        answer()

    usual = bench.time(answer)
    healed = []
    for _ in range(bench.scale(7, 2)):
        settle(world.daemon())
        healed.append(timed(kill_and_answer)())
    session.close()
    longer = statistics.median(healed) - usual
    return Figure("From `kill -9` to the next answer, beyond a usual turn", longer, "ms", at_most=2000)


def _cold_starts(bench, world):
    add_skill(world)
    world.wiring()
    footers = []

    def bare():
        world.pitap("stop")
        with Screen(world, direct=True) as screen:
            return screen.milliseconds_until("[Skills]", screen.started)

    def usual():
        world.pitap("stop")
        with Screen(world) as screen:
            opened = screen.milliseconds_until("[Skills]", screen.started)
            # pi may open first, and a daemon that is still starting would miss the next `stop`.
            if b"weekly" not in screen.written:
                screen.milliseconds_until("weekly", screen.started)
            footers.append((time.perf_counter() - screen.started) * 1000)
            wait_until((world.pitap_home / "head-start.json").exists)
            return opened

    def with_nothing_remembered():
        (world.pitap_home / "head-start.json").unlink(missing_ok=True)
        return usual()

    measures = {"pi": bare, "usual": usual, "first": with_nothing_remembered}
    took = bench.interleave(measures, bench.scale(7, 2))
    name = f"`pitap pi` with the daemon stopped, against {took['pi']:.0f} ms for `pi`"
    yield Figure(name, took["usual"] / took["pi"], "times", at_most=2)
    yield Figure("The same when pi has to wait, as after new settings", took["first"] / took["pi"], "times")
    yield Figure("With the daemon stopped, the footer has quota after", statistics.median(footers), "ms")


def run(bench):
    with bench.world() as world:
        yield _after_a_kill(bench, world)
        yield from _cold_starts(bench, world)
