"""A whole session of the real pi, 80 ms away with 10 Mbit/s up: a loop over 30 files, then a resumed turn."""

from bench.load.sessions import PROVIDERS, ROUTES, compared, seat

LOOP_SHARES = {"openai": 0.33, "openai-codex": 0.9}
RESUMED_SHARE = 0.4


def _resumed(user):
    pi = user.start_pi("--continue")
    cost = user.prompt(pi, "Go on")
    pi.close()
    return cost.seconds


def _resumed_later(user):
    """The resumed turn once pitap's socket is gone, without preloading and with it."""
    user.world.pitap("restart")
    plain = _resumed(user)
    user.world.settings(native={"preload": True})
    user.world.pitap("restart")
    return plain, user.type_prompt(user.start_terminal("--continue"))


def run(bench):
    for provider, login in PROVIDERS.items():
        loops = {}
        resumed = {}
        for route in ROUTES:
            with seat(bench, login, route) as user:
                pi = user.start_pi()
                loops[route] = user.prompt(pi, "Read the modules", user.sources(bench.scale(30, 5)))
                pi.close()
                resumed[route] = _resumed(user)
                if route == "pitap":
                    later, preloaded = _resumed_later(user)
        seconds = {route: cost.seconds for route, cost in loops.items()}
        yield compared(f"Loop, {provider}", seconds, "s", LOOP_SHARES[provider])
        yield compared(
            f"Its upload, {provider}", {route: cost.kilobytes for route, cost in loops.items()}, "kB"
        )
        yield compared(f"Resumed turn, {provider}", resumed, "s", RESUMED_SHARE)
        yield compared(f"The same with a new socket, {provider}", resumed | {"pitap": later}, "s")
        yield compared(f"The same with native.preload, {provider}", resumed | {"pitap": preloaded}, "s")
