"""The real pi's sessions on a home line, by each of the routes that are compared."""

import contextlib
import json
import random
import time
from dataclasses import dataclass

from PIL import Image

from bench.harness import Figure
from tests.standin import API_KEY, CODEX, Reply, Usage, tool_call
from tests.support import wait_until

from . import routes
from .contexts import source_text

RTT = 0.08
UPLINK = 10e6 / 8
ROUTES = ("direct", "stock", "claude-tap", "pitap")
PROVIDERS = {"openai": API_KEY, "openai-codex": CODEX}
FILE_BYTES = 20_000
# A person takes at least this long to type a prompt.
TYPING_SECONDS = 1
# In pi's own interface, notes the seconds from Enter to the end of the answer.
STOPWATCH = """
import { appendFileSync } from "node:fs";
export default (pi) => {
  let pressed = 0;
  pi.on("session_start", (_, ctx) => {
    ctx.ui.onTerminalInput((data) => void (data === "\\r" && (pressed = performance.now())));
    appendFileSync(process.env.LAPS, "");
  });
  pi.on("agent_end", () => appendFileSync(process.env.LAPS, `${(performance.now() - pressed) / 1000}\\n`));
};
"""


@dataclass
class Cost:
    seconds: float
    kilobytes: float


class Seat:
    """One user with one login and one route, and a stand-in that has pi read files."""

    def __init__(self, world, login, route):
        self.world = world
        self.standin = world.standin
        self.standin.responder = self._respond
        self._unread = []
        self._choices = {"login": login, "direct": route != "pitap"}
        self._env = {}
        world.pi_settings(compaction={"enabled": False})
        if route == "pitap":
            world.start()
        elif route != "direct":
            peer = routes.stock(world, self.standin) if route == "stock" else routes.claude_tap(world)
            self._env = {"HTTPS_PROXY": peer.url, "NODE_EXTRA_CA_CERTS": peer.ca_file}

    def _respond(self, turn):
        usage = Usage(input=100 * len(turn.full_input))
        if self._unread:
            return Reply(tool_call("read", {"path": self._unread.pop(0)}), usage=usage)
        return Reply("Done.", usage=usage)

    def sources(self, count):
        """Write source files into the project, and return their names."""
        names = [f"module_{number}.py" for number in range(count)]
        for number, name in enumerate(names):
            (self.world.project / name).write_text(source_text(number * FILE_BYTES, FILE_BYTES))
        return names

    def pictures(self, count):
        """The same for pictures of 150 kB, which do not compress."""
        names = [f"picture_{number}.png" for number in range(count)]
        for name in names:
            pixels = random.Random(name).randbytes(250 * 200 * 3)
            Image.frombytes("RGB", (250, 200), pixels).save(self.world.project / name)
        return names

    def start_pi(self, *arguments):
        pi = self.world.pi_session(*arguments, env=self._env, **self._choices)
        pi.command("get_state")
        return pi

    def prompt(self, pi, text, reading=()):
        """What it costs to have a prompt answered, after pi has read these files in one tool loop."""
        self._unread = list(reading)
        time.sleep(TYPING_SECONDS)
        turns = len(self.standin.turns)
        uploaded = self._uploaded()
        start = time.perf_counter()
        run = pi.prompt(text)
        seconds = run.of_type("agent_end")[-1]["arrived"] - start
        assert (run.text, run.errors) == ("Done.", [])
        assert len(self.standin.turns) - turns == len(reading) + 1, "a request was sent twice"
        seen = json.dumps(self.standin.turns[-1].full_input)
        assert all(name in seen for name in reading), "the service lacks a part of the history"
        return Cost(seconds, (self._uploaded() - uploaded) / 1000)

    def start_terminal(self, *arguments):
        """Start pi's own interface, which alone reports typing."""
        stopwatch = self.world.root / "stopwatch.ts"
        stopwatch.write_text(STOPWATCH)
        laps = self.world.root / "laps"
        env = self._env | {"LAPS": laps}
        terminal = self.world.pi_terminal("-e", stopwatch, *arguments, env=env, **self._choices)
        wait_until(laps.exists)
        time.sleep(TYPING_SECONDS)
        return terminal

    def type_prompt(self, terminal, reading=()):
        """The seconds from Enter to the end of the answer."""
        self._unread = list(reading)
        laps = self.world.root / "laps"
        before = len(laps.read_text().split())
        terminal.type("Go on")
        time.sleep(TYPING_SECONDS)
        terminal.press("Enter")
        (seconds,) = wait_until(lambda: laps.read_text().split()[before:])
        return float(seconds)

    def _uploaded(self):
        return sum(connection.bytes_up for connection in self.standin.connections)


@contextlib.contextmanager
def seat(bench, login, route):
    with bench.world(rtt=RTT, uplink=UPLINK) as world:
        yield Seat(world, login, route)


def compared(name, by_route, unit, share=None):
    """pitap's figure beside the others, with a target as a share of the direct one."""
    others = {route: value for route, value in by_route.items() if route != "pitap"}
    if share is None:
        return Figure(name, by_route["pitap"], unit, others=others)
    limit = share * by_route["direct"]
    return Figure(name, by_route["pitap"], unit, limit, basis=f"{share} of direct", others=others)
