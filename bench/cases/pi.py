"""What the bridge costs pi: its start, the delay of a tier change, and an idle daemon."""

import json
import os
import pty
import select
import subprocess
import termios
import time

from bench.harness import Figure, cpu_seconds, megabytes, settle
from pitap.cli import control
from pitap.store.paths import Paths


class Screen:
    """pi on a bare pseudo-terminal: asking tmux for the screen would take longer than what is timed."""

    def __init__(self, world, **choices):
        command, env = world.pi_command(**choices)
        self._terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        self.started = time.perf_counter()
        self._process = world.spawn(*command, env=env, stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL)
        os.close(theirs)
        # What the last wait has read.
        self.written = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def type(self, text):
        os.write(self._terminal, text.encode())

    def milliseconds_until(self, text, since):
        self.written = b""
        while text.encode() not in self.written:
            assert select.select([self._terminal], [], [], 60)[0], f"no {text!r} in {self.written[-2000:]}"
            self.written += os.read(self._terminal, 65536)
        return (time.perf_counter() - since) * 1000

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while select.select([self._terminal], [], [], max(0, deadline - time.monotonic()))[0]:
            os.read(self._terminal, 65536)


def add_skill(world):
    """pi lists its skills once its extensions have started, so `[Skills]` marks the end of its start."""
    skill = world.agent_dir / "skills/example/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(f"---\n{json.dumps({'name': 'example', 'description': 'An example.'})}\n---\n")


def run(bench):
    with bench.world() as world:
        world.start()
        daemon = world.daemon()

        def start(direct):
            with Screen(world, direct=direct) as screen:
                return screen.milliseconds_until("[Skills]", screen.started)

        add_skill(world)
        starts = bench.interleave(
            {"pi": lambda: start(True), "pitap pi": lambda: start(False)}, bench.scale(7, 2)
        )
        later = starts["pitap pi"] - starts["pi"]
        yield Figure("`pitap pi` starts later than `pi` by", later, "ms", at_most=250, others=starts)

        with Screen(world) as screen:
            screen.milliseconds_until("weekly", screen.started)
            paths = Paths(world.pitap_home, world.pitap_home)

            def from_outside(tier):
                screen.rest(0.1)
                since = time.perf_counter()
                control.post(paths, "/actions/pitap.app.actions.tier.set", {"parameters": {"tier": tier}})
                return screen.milliseconds_until("» Fast" if tier == "fast" else "Standard\x1b", since)

            def typed(tier):
                screen.type(f"/openai-tier {tier}")
                screen.rest(0.2)
                since = time.perf_counter()
                screen.type("\r")
                return screen.milliseconds_until("» Fast" if tier == "fast" else "Standard\x1b[22;39m", since)

            for name, change in (("from the CLI's request", from_outside), ("from Enter in pi", typed)):
                delays = sorted(change(tier) for tier in ["fast", "standard"] * bench.scale(4, 1))
                yield Figure(
                    f"A tier change shows, {name}, after", delays[len(delays) // 2], "ms", at_most=100
                )

            screen.rest(1)
            settle(daemon)
            seconds, before = bench.scale(15, 3), cpu_seconds(daemon)
            screen.rest(seconds)
            share = (cpu_seconds(daemon) - before) / seconds * 100
            yield Figure("Idle daemon with one pi attached", share, "% of a core", at_most=0.5)
            yield Figure("Daemon's memory with one pi attached", megabytes(daemon), "MB", at_most=120)
