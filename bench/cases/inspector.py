"""`pitap inspect` in Chromium on a long session, and what an open page adds to a turn."""

import json
import sys
import time

from bench.harness import Bench, Figure, timed
from tests.standin import Reply, Usage, tool_call
from tests.support.browser import serve, world_with_browser
from tests.support.isolated import run_module_isolated

# 500 turns make a context of 2 MB.
RESULT_BYTES = 4000
VIEWS = {
    "conversation": "",
    "turns": "/turns",
    "context": "/context",
    "diff": "/diff",
    "search": "/search?q=line+7",
}


class Session:
    """One conversation on a WebSocket, in which every turn reads a file."""

    def __init__(self, world):
        self.standin = world.standin
        self.client = world.client()
        self.socket = self.client.websocket()
        self.turns = 0
        self.fields = {}

    def turn(self):
        self.turns += 1
        call = tool_call("read", {"path": f"file-{self.turns}.py"})
        tokens = self.turns * RESULT_BYTES // 4
        self.standin.reply(
            Reply("Reading the **next** file.", call, usage=Usage(tokens, 30, tokens * 9 // 10))
        )
        answer = self.socket.turn(**self.fields)
        assert answer.completed
        text = "".join(f"line {line} of file {self.turns}\n" for line in range(RESULT_BYTES // 10))
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": text[:RESULT_BYTES]}
        self.fields = {"input": [result], "previous_response_id": answer.response["id"]}
        # The stand-in would keep every turn's whole input.
        self.standin.requests.clear()


def load_times(world, browser, session, turns, bench):
    """Milliseconds until each view has loaded. The first has to fetch the whole session from the daemon."""
    while session.turns < turns:
        session.turn()
    browser.get("about:blank")
    world.pitap("context")
    address = serve(world, "inspect")
    times = {"first visit": timed(lambda: browser.get(address))()}
    assert f"file-{turns}.py" in browser.page_source
    for name, path in VIEWS.items():
        times[name] = bench.time(lambda path=path: browser.get(address.partition("?")[0] + path), 3)
        assert "Nothing to show" not in browser.title
    return times


def turn_times(browser, session, bench):
    """The mean time of a turn, with the conversation open in the browser and with no page open."""
    conversation = browser.current_url.partition("/search")[0]

    def measure(address):
        browser.get(address)
        total = 0
        for _ in range(20):
            time.sleep(0.1)
            total += timed(session.turn)()
        return total / 20

    measures = {"open": lambda: measure(conversation), "closed": lambda: measure("about:blank")}
    return bench.interleave(measures, bench.scale(7, 1), warm_up=0)


def measure_all(bench):
    turns = bench.scale(500, 50)
    with world_with_browser() as (world, browser):
        session = Session(world)
        small = load_times(world, browser, session, turns, bench)
        waits = turn_times(browser, session, bench)
        large = load_times(world, browser, session, 10 * turns, bench)
    return {"turns": turns, "small": small, "large": large, "waits": waits}


def run(bench):
    found = run_module_isolated(__name__, *["--quick"] * bench.quick)
    turns = found["turns"]
    for name, took in found["small"].items():
        yield Figure(f"inspect, {name}, {turns:,} turns", took, "ms", at_most=1000)
        label = f"inspect, {name}, {10 * turns:,} turns"
        yield Figure(
            label, found["large"][name], "ms", at_most=10 * took, basis="ten times the shorter session"
        )
    waits = found["waits"]
    yield Figure("inspect, added to a turn by an open page", waits["open"] - waits["closed"], "ms", at_most=5)


if __name__ == "__main__":
    print(json.dumps(measure_all(Bench(quick="--quick" in sys.argv))))
