"""The real pi's wait for an answer's first event, with the service an 80 ms round trip away."""

import contextlib
import statistics
import time

from bench.harness import Figure
from tests.standin import API_KEY, CODEX

RTT = 0.08
PROVIDERS = {"openai": API_KEY, "openai-codex": CODEX}
# A person takes at least this long to type a first prompt.
TYPING = 1
# Longer than pi keeps an idle HTTP connection when left to itself.
PAUSE = 6


def _wait_ms(session):
    start = time.perf_counter()
    run = session.prompt("Say hello")
    assert (run.stop_reason, run.errors) == ("stop", [])
    return (run.of_type("message_update")[0]["arrived"] - start) * 1000


def run(bench):
    routes = [(provider, route) for provider in PROVIDERS for route in ("direct", "pitap")]
    first, later = ({route: [] for route in routes} for _ in range(2))
    sessions = {}
    with contextlib.ExitStack() as stack:
        # A world each, so that no session finds a connection that another has left.
        worlds = {route: stack.enter_context(bench.world(rtt=RTT)) for route in routes}
        for _ in range(bench.scale(3, 1)):
            for (provider, name), world in worlds.items():
                if earlier := sessions.get((provider, name)):
                    earlier.close()
                    world.standin.close_connections()
                session = world.pi_session(login=PROVIDERS[provider], direct=name == "direct")
                sessions[provider, name] = session
                session.command("get_state")
                time.sleep(TYPING)
                first[provider, name].append(_wait_ms(session))
        for _ in range(bench.scale(3, 1)):
            time.sleep(PAUSE)
            for route, session in sessions.items():
                later[route].append(_wait_ms(session))
        turns = {len(world.standin.turns) for world in worlds.values()}
        assert turns == {bench.scale(6, 2)}, "a route sent a model request that nobody asked for"

    def figure(name, waits, provider, share, basis):
        direct, through = (statistics.median(waits[provider, route]) for route in ("direct", "pitap"))
        return Figure(
            f"{name}, {provider}", through, "ms", share and share * direct, None, basis, {"direct": direct}
        )

    for provider in PROVIDERS:
        yield figure("First turn", first, provider, 0.7, "30% below direct")
    yield figure("Turn after a pause", later, "openai", 0.5, "half of direct")
    # pi keeps its WebSocket open by itself, so there is nothing to win here.
    yield figure("Turn after a pause", later, "openai-codex", None, "")
