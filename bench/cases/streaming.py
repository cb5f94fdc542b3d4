"""Processor time per streamed event, and the delay of events when many sessions stream at once."""

import contextlib
import functools
import time
from concurrent.futures import ThreadPoolExecutor

from bench.harness import Figure, cpu_seconds, percentile, settle
from bench.load.generator import HTTP, WEBSOCKET, Payload, Session
from bench.load.routes import routes

KINDS = {"SSE": HTTP, "WebSocket": WEBSOCKET}
SESSIONS = 50
SESSION_RATE = 100
# As a multiple of stock mitmdump's.
CPU_LIMIT = 1.1


def _cpu_per_event(world, route, kind, events):
    with Session(route, kind, world.tokens, events=events, rate=1000) as session:
        payload = Payload(kind, 2000)
        session.warm_up(payload)
        settle(route.process)
        before = cpu_seconds(route.process)
        session.turn(payload)
        settle(route.process)
        return (cpu_seconds(route.process) - before) / events * 1e6


def _p99_delay(world, route, kind, seconds):
    payload = Payload(kind, 2000)

    def stream(number, session):
        # Real sessions do not tick in step.
        time.sleep(number * (0.004 + 1 / SESSION_RATE / SESSIONS))
        return session.turn(payload).delays_ms

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(SESSIONS) as pool:
        pace = {"events": seconds * SESSION_RATE, "rate": SESSION_RATE}
        sessions = [stack.enter_context(Session(route, kind, world.tokens, **pace)) for _ in range(SESSIONS)]
        for session in sessions:
            session.warm_up(payload)
        settle(route.process)
        delays = [delay for delays in pool.map(stream, range(SESSIONS), sessions) for delay in delays]
    settle(route.process)
    return percentile(delays, 99)


def run(bench):
    with routes(bench) as (world, all_routes):
        proxies = {name: route for name, route in all_routes.items() if name != "direct"}

        def compare(measure, among, rounds, *arguments):
            measures = {
                name: functools.partial(measure, world, route, *arguments) for name, route in among.items()
            }
            return bench.interleave(measures, rounds, warm_up=0)

        for label, kind in KINDS.items():
            compare(_cpu_per_event, proxies, 1, kind, 50)
            cost = compare(_cpu_per_event, proxies, bench.scale(3, 1), kind, bench.scale(2000, 1000))
            name = f"CPU per event at 1,000 a second, {label}"
            limit = CPU_LIMIT * cost["stock"]
            basis = f"{CPU_LIMIT} times stock"
            yield Figure(name, cost.pop("pitap"), "µs", at_most=limit, basis=basis, others=cost)

        for label, kind in KINDS.items():
            # The peers can fall seconds behind at this rate, so they get one round.
            peers = {name: all_routes[name] for name in ("stock", "claude-tap")}
            ours = {name: route for name, route in all_routes.items() if name not in peers}
            delay = compare(_p99_delay, ours, bench.scale(3, 1), kind, bench.scale(2, 1))
            delay |= compare(_p99_delay, peers, 1, kind, bench.scale(2, 1))
            direct = delay.pop("direct")
            added = {name: value - direct for name, value in delay.items()}
            name = f"Added p99 delay, {SESSIONS} sessions at {SESSION_RATE} events a second, {label}"
            name += f" (direct: {direct:.2f} ms)"
            yield Figure(name, added.pop("pitap"), "ms", others=added)
