"""What a pet costs the daemon, with one idle pi attached."""

import time

from bench.harness import Figure, cpu_seconds, megabytes, settle
from tests.support.pets import install


def run(bench):
    seconds = bench.scale(8, 2)
    with bench.world() as world:
        install(world.codex_home)
        terminal = world.pi_terminal()
        terminal.wait_for("weekly")
        daemon = world.daemon()

        def load():
            settle(daemon)
            before = cpu_seconds(daemon)
            time.sleep(seconds)
            return (cpu_seconds(daemon) - before) / seconds * 100

        yield Figure("Daemon's load with the pet tucked", load(), "% of a core", at_most=0.5)
        memory, start = megabytes(daemon), time.perf_counter()
        terminal.submit("/pets wake")
        terminal.wait_for("▀" * 8)
        yield Figure("From `/pets wake` to the first frame", (time.perf_counter() - start) * 1000, "ms")
        yield Figure("Daemon's load with the pet awake", load(), "% of a core")
        yield Figure("Daemon's further memory with the pet awake", megabytes(daemon) - memory, "MB")
