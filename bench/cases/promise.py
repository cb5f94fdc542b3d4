"""Every condition of tests/promise on all three logins, with the real pi directly and through pitap."""

import sys

from bench.harness import Figure
from tests.promise.compare import CONDITIONS, both_sides, shortfalls
from tests.promise.trial import LOGINS

BY_NAME_ONLY = True


def run(bench):
    worse = 0
    runs = [(name, login) for name in CONDITIONS for login in LOGINS]
    if bench.quick:
        runs = [(name, condition.login) for name, condition in CONDITIONS.items() if not condition.long]
    for name, login in runs:
        direct, through = both_sides(name, login)
        found = shortfalls(name, direct, through)
        for shortfall in found:
            print(f"{name}, {login}: {shortfall}", file=sys.stderr)
        worse += bool(found)
        limit = CONDITIONS[name].within
        if limit:
            title = f"{name.replace('_', ' ').capitalize()}, {login}"
            yield Figure(title, through.last_seconds, "s", limit, others={"direct": direct.last_seconds})
    yield Figure(f"Runs that ended worse than plain pi, of {len(runs)}", worse, "", at_most=0)
