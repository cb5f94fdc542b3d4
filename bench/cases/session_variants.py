"""Shorter tool loops of the real pi: 20 and 200 ms away, with pictures, and with 2 MB of context."""

import json

from bench.load.contexts import source_text
from bench.load.sessions import PROVIDERS, ROUTES, RTT, compared, seat
from tests.support.client import MODEL

CONTEXT_BYTES = 2_000_000


def _loops(bench, user):
    """Yields the name and the seconds of each loop. Each has a new session, and so new connections."""
    sources = user.sources(bench.scale(10, 2))
    pictures = user.pictures(bench.scale(5, 1))
    context = source_text(0, bench.scale(CONTEXT_BYTES, CONTEXT_BYTES // 10))
    loops = [
        ("10 files at 20 ms", 0.02, "Read the modules", sources),
        ("10 files at 200 ms", 0.2, "Read the modules", sources),
        ("5 pictures of 150 kB", RTT, "Look at the pictures", pictures),
        ("3 files after 2 MB of context", RTT, context, sources[:3]),
    ]
    pi = user.start_pi()
    for name, rtt, prompt, files in loops:
        user.standin.close_connections()
        user.standin.rtt = rtt
        pi.command("new_session")
        yield name, user.prompt(pi, prompt, files).seconds


def run(bench):
    for provider, login in PROVIDERS.items():
        seconds = {}
        for route in ROUTES:
            with seat(bench, login, route) as user:
                # 2 MB of text is more than the model's usual window.
                models = {"providers": {provider: {"modelOverrides": {MODEL: {"contextWindow": 1_000_000}}}}}
                (user.world.agent_dir / "models.json").write_text(json.dumps(models))
                for name, took in _loops(bench, user):
                    seconds.setdefault(name, {})[route] = took
        for name, by_route in seconds.items():
            yield compared(f"{name}, {provider}", by_route, "s")
