"""What `native.websocket` saves on a long session, 80 ms away and with 20 Mbit/s up."""

import contextlib
import statistics
import time

from bench.harness import Figure
from bench.load.contexts import coding_context
from tests.standin import API_KEY, message

RTT, UPLINK = 0.08, 20e6 / 8
CONTEXT = 400_000
# Each turn adds a file that was read.
ADDED = 8_000


class Session:
    def __init__(self, world, direct):
        self.standin = world.standin
        self.client = world.client(API_KEY, direct=direct)
        self.history = coding_context(CONTEXT)
        self.uploads = []

    def uploaded(self):
        return sum(connection.bytes_up for connection in self.standin.connections)

    def turn(self):
        """Milliseconds until the first event."""
        self.history += coding_context(ADDED, seed=len(self.history))
        self.standin.reply(answer := message("Noted."))
        before, start = self.uploaded(), time.perf_counter()
        with self.client.stream(input=self.history) as response:
            pieces = response.iter_bytes()
            first = next(pieces)
            waited = time.perf_counter() - start
            assert b"response.completed" in first + b"".join(pieces)
        assert self.standin.turns[-1].full_input == self.history
        self.uploads.append(self.uploaded() - before)
        self.history.append(answer)
        return waited * 1000


def run(bench):
    sessions = {}
    with contextlib.ExitStack() as stack:
        for route in ("direct", "off", "on"):
            world = stack.enter_context(bench.world(rtt=RTT, uplink=UPLINK))
            world.settings(native={"websocket": route == "on"})
            sessions[route] = Session(world, direct=route == "direct")
        # The first turn sends everything on every route.
        waits = bench.interleave({route: it.turn for route, it in sessions.items()}, bench.scale(7, 3))
    sent = {route: statistics.median(it.uploads[1:]) / 1000 for route, it in sessions.items()}

    def others(figures):
        return {"direct": figures["direct"], "pitap over HTTP": figures["off"]}

    name = "at 400 kB with native.websocket"
    yield Figure(
        f"Upload per turn {name}", sent["on"], "kB", sent["off"] / 20, None, "1/20 of HTTP", others(sent)
    )
    yield Figure(f"Wait for the first event {name}", waits["on"], "ms", others=others(waits))
