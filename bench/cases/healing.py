"""What a killed daemon costs pi's next answer, and a stopped one its start."""

import statistics

from bench.cases.pi import Screen, add_skill
from bench.harness import Figure, settle, timed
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


def _cold_start(bench, world):
    add_skill(world)
    world.wiring()

    def start(direct):
        world.pitap("stop")
        with Screen(world, direct=direct) as screen:
            return screen.milliseconds_until("[Skills]", screen.started)

    took = bench.interleave({"pi": lambda: start(True), "pitap pi": lambda: start(False)}, bench.scale(7, 2))
    name = f"`pitap pi` with the daemon stopped, against {took['pi']:.0f} ms for `pi`"
    return Figure(name, took["pitap pi"] / took["pi"], "times", at_most=2)


def run(bench):
    with bench.world() as world:
        yield _after_a_kill(bench, world)
        yield _cold_start(bench, world)
