"""The wait that a proxy adds before the first event, the bytes that it sends on, and its memory."""

import contextlib
import functools
import itertools

from bench.harness import Figure, megabytes, settle
from bench.load.generator import DEFLATE, HTTP, WEBSOCKET, ZSTD, Payload, Session
from bench.load.routes import EDITING, routes

KINDS = {
    "HTTP": HTTP,
    "HTTP with zstd": ZSTD,
    "WebSocket, plain frames (pi)": WEBSOCKET,
    "WebSocket, deflated frames (Codex CLI)": DEFLATE,
}
# Bytes, and rounds in a full and in a quick run.
SIZES = {"2 kB": (2_000, 100, 15), "400 kB": (400_000, 40, 5), "4 MB": (4_000_000, 15, 3)}
# The most that pitap may add, as a multiple of what stock mitmdump adds.
LIMITS = {"2 kB": 1.25, "4 MB": 0.7}
VARIANTS = 3


def _compare(bench, world, all_routes, kind, size, rounds):
    """The median wait, and the bytes that reached the upstream, for each route."""
    payloads = [Payload(kind, size, seed) for seed in range(VARIANTS)]
    sent = {}

    def measure(name, session, turns):
        result = session.turn(next(turns))
        tier = result.arrived["tier"]
        assert tier == ("priority" if name in EDITING else None), f"{name} sent the tier {tier}"
        sent[name] = result.arrived["bytes"]
        settle(all_routes[name].process)
        return result.wait_ms

    with contextlib.ExitStack() as stack:
        sessions = {
            n: stack.enter_context(Session(route, kind, world.tokens)) for n, route in all_routes.items()
        }
        measures = {
            n: functools.partial(measure, n, s, itertools.cycle(payloads)) for n, s in sessions.items()
        }
        return bench.interleave(measures, rounds, warm_up=2), sent


def run(bench):
    uploads = []
    with routes(bench) as (world, all_routes):
        for (label, kind), (size, (length, *rounds)) in itertools.product(KINDS.items(), SIZES.items()):
            waits, sent = _compare(bench, world, all_routes, kind, length, bench.scale(*rounds))
            direct = waits.pop("direct")
            added = {name: wait - direct for name, wait in waits.items()}
            limit = LIMITS.get(size)
            yield Figure(
                f"Added wait, {label}, {size} (direct takes {direct:.2f} ms)",
                added.pop("pitap"),
                "ms",
                at_most=limit and limit * added["stock"],
                basis=f"{limit} times stock" if limit else "",
                others=added,
            )
            if size == "400 kB":
                kilobytes = {name: count / 1000 for name, count in sent.items()}
                uploads.append(
                    Figure(
                        f"Sent upstream, {label}, {size}",
                        kilobytes.pop("pitap"),
                        "kB",
                        at_most=kilobytes["direct"] * 1.01,
                        basis="direct + 1%",
                        others=kilobytes,
                    )
                )
        yield from uploads
        memory = {name: megabytes(route.process) for name, route in all_routes.items() if name != "direct"}
        yield Figure("Memory after all of the above", memory.pop("pitap"), "MB", at_most=250, others=memory)
