"""`pitap budget`."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pitap.app.action import Call, Reply, action
from pitap.features.budget import limits
from pitap.features.budget.gate import Budget
from pitap.features.budget.limits import KINDS, LEVELS, Kind, Level
from pitap.features.budget.spending import Spending
from pitap.util.errors import UsageError
from pitap.util.periods import soon
from pitap.util.text import parse_duration

if TYPE_CHECKING:
    from rich.console import RenderableType

_TITLES = {"quota": "Quota left", "dollars": "API $ today"}
_LONGEST_LIFT = 366 * 86400
_NO_LIFT = {"lifted_until": None, "lift_keeps_stop": None}


@action
async def show(call: Call) -> Reply:
    return await _state(call)


@action
async def change(call: Call, *, kind: Kind, levels: dict[Level, float | None]) -> Reply:
    if kind == "quota" and any(value > 100 for value in levels.values() if value):
        raise UsageError("A limit on quota is the percentage left, from 0 to 100.")
    # Whoever sets a limit means it to apply, so this ends a lift.
    await _store(call, {f"{kind}.{name}": value for name, value in [*levels.items(), *_NO_LIFT.items()]})
    return await _state(call)


@action
async def lift(call: Call, *, duration: str | None = None) -> Reply:
    if duration is None:
        lifts = await _holding_back(call)
    elif (seconds := parse_duration(duration)) > _LONGEST_LIFT:
        raise UsageError("A lift can last a year at most. `pitap budget off` removes the limits.")
    else:
        lifts = dict.fromkeys(KINDS, (True, time.time() + seconds))
    if not lifts:
        return await _state(
            call, "No limit is holding anything back. `--for 2h` lifts the limits in advance."
        )
    changes: dict[str, Any] = {}
    for kind, (stopped, end) in lifts.items():
        changes[f"{kind}.lifted_until"] = datetime.fromtimestamp(math.ceil(end), UTC)
        # Whoever asks to have Fast back has not asked to spend past the stop.
        changes[f"{kind}.lift_keeps_stop"] = None if stopped else True
    await _store(call, changes)
    return await _state(call)


async def _holding_back(call: Call) -> dict[Kind, tuple[bool, float]]:
    """Each kind's gravest limit that does more than warn: whether it is a stop, and when it ends."""
    hub, found = call.hub, dict[Kind, tuple[bool, float]]()
    gauges = await hub.service(Budget).all_gauges()
    # The limit that stopped a session can be its project's, wherever this command is typed.
    for folder in {call.folder, *(session.project for session in hub.sessions)}:
        for breach in limits.breaches(hub.settings.get(folder).budget, gauges):
            if breach.level != "warn":
                kind, grade = breach.gauge.kind, (breach.level == "stop", breach.gauge.until)
                found[kind] = max(found.get(kind, grade), grade)
    return found


@action
async def restore(call: Call) -> Reply:
    await _store(call, {f"{kind}.{name}": None for kind in KINDS for name in _NO_LIFT})
    return await _state(call)


@action
async def off(call: Call) -> Reply:
    await _store(call, {f"{kind}.{name}": None for kind in KINDS for name in (*LEVELS, *_NO_LIFT)})
    return await _state(call)


async def _store(call: Call, changes: dict[str, Any]) -> None:
    await call.hub.change_settings({f"budget.{name}": value for name, value in changes.items()})


async def _state(call: Call, *notes: str) -> Reply:
    layered, budget, now = call.hub.settings.layered(call.folder), call.hub.service(Budget), time.time()
    settings, gauges = layered.settings.budget, await budget.all_gauges()
    data: dict[Kind, dict[str, Any]] = {}
    lifts: dict[Kind, str | None] = {}
    for kind in KINDS:
        own = [gauge for gauge in gauges if gauge.kind == kind]
        breach = next(iter(limits.breaches(settings, own)), None)
        gauge = breach.gauge if breach else min(own, key=lambda gauge: gauge.value, default=None)
        data[kind] = {
            **{level: getattr(limits.section(settings, kind), level) for level in LEVELS},
            "now": gauge and gauge.value,
            "window": gauge and gauge.window,
            "reached": breach and breach.level,
            "until": gauge and gauge.until,
            "lifted_until": limits.lifted_until(settings, kind, now),
            "stopped": any(one.level == "stop" for one in limits.in_force(settings, own, now)),
        }
        if not budget.is_known(kind):
            data[kind]["stopped"] = limits.has_stop(settings, kind, now)
        lifts[kind] = None if data[kind]["stopped"] else limits.lift_text(settings, kind, now)
    today = budget.spending.today()
    data["dollars"]["unpriced_turns"] = today.unpriced
    data["dollars"]["estimated"] = today.estimated
    if limits.thresholds(settings, "dollars"):
        notes += tuple(_notes_on_dollars(budget.spending))
    mistakes = [call.hub.settings.hold(f"budget.{kind}", call.folder) for kind in KINDS]
    for kind, mistake in zip(KINDS, mistakes, strict=True):
        if mistake:
            data[kind]["stopped"] = True
    notes += tuple(dict.fromkeys(filter(None, mistakes)))
    if limits.thresholds(settings, "quota") and "chatgpt" in await call.logins():
        notes += ("The ChatGPT sign-in reports no quota, so these limits do not hold back its turns.",)
    if tightened := [name for name in layered.from_project if name.startswith("budget.")]:
        notes += (f"{layered.project_file} sets {', '.join(tightened)}.",)
    return Reply(data, lambda: _view(data, lifts, notes, now))


def _notes_on_dollars(spending: Spending) -> Iterator[str]:
    """What the day's figure leaves out, or only estimates."""
    today = spending.today()
    if spending.problem:
        yield spending.problem
    if today.estimated:
        estimated = limits.amount("dollars", today.estimated)
        yield f"{estimated} of today's figure is an estimate, for turns that reported no usage."
    if today.unpriced:
        yield f"Today's figure leaves out {today.unpriced:,} with no known price. Set one under [models]."


def _view(
    data: dict[Kind, dict[str, Any]], lifts: dict[Kind, str | None], notes: tuple[str, ...], now: float
) -> RenderableType:
    from rich.console import Group
    from rich.text import Text

    from pitap.util.render import table

    limited = {kind: row for kind, row in data.items() if any(row[level] is not None for level in LEVELS)}
    if not limited and any(row["stopped"] for row in data.values()):
        return Group(*map(Text, notes))
    if not limited:
        return (
            "No budget is set. For example:\n"
            "  pitap budget set quota --warn 30 --standard 20 --stop 5   (percent of Codex quota left)\n"
            "  pitap budget set dollars --warn 10 --stop 25              (API dollars per day)"
        )
    listing = table("", ">Now", ">Warn", ">Standard", ">Stop", "State")
    for kind, row in limited.items():
        state = Text("no reading yet" if row["now"] is None else "within limits")
        if lift := lifts[kind]:
            state = Text(lift, "yellow")
        elif row["stopped"] and row["reached"] != "stop":
            state = Text(limits.STATES["stop"], "red")
        elif row["reached"]:
            style = "red" if row["reached"] == "stop" else "yellow"
            state = Text(f"{limits.STATES[row['reached']]} until {soon(row['until'], now)}", style)
        figures = ["-" if row[key] is None else limits.amount(kind, row[key]) for key in ("now", *LEVELS)]
        listing.add_row(_TITLES[kind] + (f" ({row['window']})" if row["window"] else ""), *figures, state)
    return Group(listing, *map(Text, notes))
