"""`pitap budget`."""

import math
import time
from datetime import UTC, datetime
from typing import NamedTuple

from pitap.app.action import Call, Reply, action
from pitap.features.budget import limits
from pitap.features.budget.gate import Budget
from pitap.features.budget.limits import KINDS, LEVELS, Kind, Level
from pitap.features.budget.results import BudgetState
from pitap.features.budget.state import report
from pitap.util.errors import UsageError
from pitap.util.text import parse_duration

_LONGEST_LIFT = 366 * 86400
_NO_LIFT = {"lifted_until": None, "lift_keeps_stop": None}


class _Lift(NamedTuple):
    """How far to lift one kind of limit. Of two, the greater covers both."""

    includes_stop: bool
    until: float


@action
async def show(call: Call) -> Reply[BudgetState]:
    """The limits, and how near they are."""
    return await report(call)


@action
async def change(call: Call, *, kind: Kind, levels: dict[Level, float | None]) -> Reply[BudgetState]:
    """Set some levels of one kind of limit."""
    if kind == "quota" and any(value > 100 for value in levels.values() if value):
        raise UsageError("A limit on quota is the percentage left, from 0 to 100.")
    # Whoever sets a limit means it to apply, so this ends a lift.
    await _store(call, {f"{kind}.{name}": value for name, value in [*levels.items(), *_NO_LIFT.items()]})
    return await report(call)


@action
async def lift(call: Call, *, duration: str | None = None) -> Reply[BudgetState]:
    """Lift the limits that are reached until they reset, or all limits for a time."""
    if duration is None:
        lifts = await _lifts_needed(call)
    else:
        lifts = _lifts_for(parse_duration(duration))
    if not lifts:
        return await report(
            call, "No limit is holding anything back. `--for 2h` lifts the limits in advance."
        )
    changes: dict[str, object] = {}
    for kind, needed in lifts.items():
        changes[f"{kind}.lifted_until"] = datetime.fromtimestamp(math.ceil(needed.until), UTC)
        # Whoever asks to have Fast back has not asked to spend past the stop.
        changes[f"{kind}.lift_keeps_stop"] = None if needed.includes_stop else True
    await _store(call, changes)
    return await report(call)


def _lifts_for(seconds: float) -> dict[Kind, _Lift]:
    if seconds > _LONGEST_LIFT:
        raise UsageError("A lift can last a year at most. `pitap budget off` removes the limits.")
    return dict.fromkeys(KINDS, _Lift(includes_stop=True, until=time.time() + seconds))


async def _lifts_needed(call: Call) -> dict[Kind, _Lift]:
    """What lifts each kind's gravest limit, if that does more than warn."""
    hub = call.hub
    gauges = await hub.service(Budget).all_gauges()
    found: dict[Kind, _Lift] = {}
    # The limit that stopped a session can be its project's, wherever this command is typed.
    for folder in {call.folder, *(session.project for session in hub.sessions)}:
        for breach in limits.breaches(hub.settings.get(folder).budget, gauges):
            if breach.level == "warn":
                continue
            kind = breach.gauge.kind
            needed = _Lift(breach.level == "stop", breach.gauge.until)
            found[kind] = max(found.get(kind, needed), needed)
    return found


@action
async def restore(call: Call) -> Reply[BudgetState]:
    """End a lift early."""
    await _store(call, {f"{kind}.{name}": None for kind in KINDS for name in _NO_LIFT})
    return await report(call)


@action
async def off(call: Call) -> Reply[BudgetState]:
    """Remove all limits."""
    await _store(call, {f"{kind}.{name}": None for kind in KINDS for name in (*LEVELS, *_NO_LIFT)})
    return await report(call)


async def _store(call: Call, changes: dict[str, object]) -> None:
    await call.hub.change_settings({f"budget.{name}": value for name, value in changes.items()})
