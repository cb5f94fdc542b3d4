"""`pitap usage` and `pitap resets`, with the service 80 ms away."""

import functools

from bench.harness import Figure, settle
from tests.standin.endpoints.wham import Wham


def run(bench):
    with bench.world(rtt=0.08) as world:
        standin = world.standin
        standin.state(Wham).grant()

        def took(*arguments):
            return bench.time(functools.partial(world.pitap, *arguments), bench.scale(7, 2))

        yield Figure("`pitap usage` with no daemon", took("usage"), "ms")
        assert world.client().sse().completed
        assert "65% left" in world.pitap("usage").stdout
        settle(world.daemon())
        asked = len(standin.seen("/wham/usage"))
        yield Figure("`pitap usage` with a fresh reading", took("usage"), "ms", at_most=150)
        yield Figure("`pitap usage --check 10`", took("usage", "--check", "10"), "ms", at_most=150)
        yield Figure("`pitap status --line`", took("status", "--line"), "ms", at_most=100)
        assert len(standin.seen("/wham/usage")) == asked
        yield Figure("`pitap usage --refresh`", took("usage", "--refresh"), "ms")
        yield Figure("`pitap resets`", took("resets"), "ms")
