"""The real pi's turn after the loop of `session` and a pause of six minutes."""

import contextlib
import time

from bench.load.sessions import PROVIDERS, compared, seat

BY_NAME_ONLY = True
# pi closes an idle WebSocket after five minutes.
PAUSE_SECONDS = 360
SHARE = 0.25


def run(bench):
    with contextlib.ExitStack() as stack:
        waiting = []
        for provider, login in PROVIDERS.items():
            for route in ("direct", "pitap"):
                user = stack.enter_context(seat(bench, login, route))
                terminal = user.start_terminal()
                user.type_prompt(terminal, user.sources(bench.scale(30, 5)))
                waiting.append((provider, route, user, terminal))
        time.sleep(bench.scale(PAUSE_SECONDS, 5))
        seconds = {provider: {} for provider in PROVIDERS}
        for provider, route, user, terminal in waiting:
            seconds[provider][route] = user.type_prompt(terminal)
    for provider, by_route in seconds.items():
        yield compared(f"Turn after the pause, {provider}", by_route, "s", SHARE)
