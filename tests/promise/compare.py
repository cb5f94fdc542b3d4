"""Runs a row on both sides, and says where pitap did worse.

`python -m tests.promise.compare ROW LOGIN` prints the two outcomes.
"""

import contextlib
import importlib
import json
import pkgutil
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from tests.standin import StandIn
from tests.support.isolated import run_module_isolated
from tests.support.world import World

from . import rows
from .trial import CONDITIONS, NO_ANSWER, Trial

for _module in pkgutil.iter_modules(rows.__path__):
    importlib.import_module(f"{rows.__name__}.{_module.name}")


@dataclass
class Outcome:
    """How one side ended."""

    endings: list
    answered: list
    model_requests: int
    last_seconds: float
    recorded_turns: int


def both_sides(name, login):
    """The outcome of plain pi, and that of pi through pitap."""
    if CONDITIONS[name].isolated:
        return [Outcome(**outcome) for outcome in run_module_isolated(__name__, name, login, "--here")]
    return _both_sides_here(name, login)


def shortfalls(name, direct, through):
    """Every way in which pitap's outcome is worse than plain pi's."""
    condition = CONDITIONS[name]
    found = []
    if condition.pi_copes and not direct.answered[-1]:
        found.append(f"the row is broken, for plain pi ended with {direct.endings[-1]!r}")
    if condition.recorded and not through.recorded_turns:
        found.append("no turn went through pitap")
    if condition.within and not through.answered[-1]:
        found.append(f"pitap should answer here, but ended with {through.endings[-1]!r}")
    for plain_answered, plain, ours in zip(direct.answered, direct.endings, through.endings, strict=True):
        if plain_answered and ours != plain:
            found.append(f"plain pi answered {plain[:200]!r}, but through pitap it ended with {ours[:200]!r}")
        elif not plain_answered and "<html" in ours and "<html" not in plain:
            found.append(f"the error is a web page: {ours[:200]!r}")
    # Where plain pi hung, the request that never arrived is not held against pitap.
    allowed = direct.model_requests + direct.endings.count(NO_ANSWER)
    if through.model_requests > allowed:
        found.append(f"{through.model_requests} model requests, against {direct.model_requests}")
    return found


def _both_sides_here(name, login):
    return [_one_side(CONDITIONS[name], login, direct) for direct in (True, False)]


def _one_side(condition, login, direct):
    with contextlib.ExitStack() as stack:
        standin = stack.enter_context(StandIn())
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pitap-promise-"))
        world = stack.enter_context(World(Path(folder), standin))
        with contextlib.closing(Trial(world, login, direct)) as trial:
            condition.play(trial)
        assert not standin.crashes, "\n".join(standin.crashes)
        recorded = []
        if condition.recorded and not direct:
            recorded = world.json("log")
        requests = [turn for turn in standin.turns if turn.body.get("generate") is not False]
        return Outcome(trial.endings, trial.answered, len(requests), trial.last_seconds, len(recorded))


if __name__ == "__main__":
    _name, _login, *_flags = sys.argv[1:]
    if CONDITIONS[_name].isolated and "--here" not in _flags:
        print(json.dumps(run_module_isolated(__spec__.name, _name, _login, "--here")))
    else:
        print(json.dumps([asdict(outcome) for outcome in _both_sides_here(_name, _login)]))
