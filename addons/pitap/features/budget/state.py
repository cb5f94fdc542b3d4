"""Where the user stands with the budget, as data and as a page."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import asdict
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply
from pitap.features.budget import limits
from pitap.features.budget.gate import Budget
from pitap.features.budget.limits import KINDS, Gauge, Kind
from pitap.features.budget.results import BudgetState, DollarStanding, Standing
from pitap.features.budget.spending import Spending
from pitap.settings.budget import BudgetSettings
from pitap.util.periods import soon
from pitap.util.render import table

_TITLES = {"quota": "Quota left", "dollars": "API $ today"}
_NO_BUDGET = (
    "No budget is set. For example:\n"
    "  pitap budget set quota --warn 30 --standard 20 --stop 5   (percent of Codex quota left)\n"
    "  pitap budget set dollars --warn 10 --stop 25              (API dollars per day)"
)


async def report(call: Call, *notes: str) -> Reply[BudgetState]:
    """The limits that apply to the caller, with `notes` above the usual ones."""
    budget = call.hub.service(Budget)
    gauges = await budget.all_gauges()
    now = time.time()
    standings = {kind: _standing(call, kind, gauges, now) for kind in KINDS}
    today = budget.spending.today()
    dollars = DollarStanding(
        **asdict(standings["dollars"]), unpriced_turns=today.unpriced, estimated=today.estimated
    )
    page = _Page(call.settings.budget, standings, [*notes, *await _notes(call)], now)
    return Reply(BudgetState(standings["quota"], dollars), page.view)


def _standing(call: Call, kind: Kind, all_gauges: list[Gauge], now: float) -> Standing:
    settings = call.settings.budget
    gauges = [gauge for gauge in all_gauges if gauge.kind == kind]
    breach = next(iter(limits.breaches(settings, gauges)), None)
    gauge = min(gauges, key=lambda gauge: gauge.value, default=None)
    if breach:
        gauge = breach.gauge

    if call.hub.settings.hold(f"budget.{kind}", call.folder):
        stopped = True
    elif call.hub.service(Budget).is_known(kind):
        stopped = any(each.level == "stop" for each in limits.in_force(settings, gauges, now))
    else:
        stopped = limits.has_stop(settings, kind, now)

    levels = limits.section(settings, kind)
    return Standing(
        warn=levels.warn,
        standard=levels.standard,
        stop=levels.stop,
        now=gauge.value if gauge else None,
        window=gauge.window if gauge else None,
        reached=breach.level if breach else None,
        until=gauge.until if gauge else None,
        lifted_until=limits.lifted_until(settings, kind, now),
        stopped=stopped,
    )


async def _notes(call: Call) -> list[str]:
    layered = call.hub.settings.layered(call.folder)
    settings = layered.settings.budget
    notes: list[str] = []
    if limits.thresholds(settings, "dollars"):
        notes += _notes_on_dollars(call.hub.service(Budget).spending)
    mistakes = [call.hub.settings.hold(f"budget.{kind}", call.folder) for kind in KINDS]
    notes += dict.fromkeys(filter(None, mistakes))
    if limits.thresholds(settings, "quota") and "chatgpt" in await call.logins():
        notes.append("The ChatGPT sign-in reports no quota, so these limits do not hold back its turns.")
    tightened = [name for name in layered.from_project if name.startswith("budget.")]
    if tightened:
        notes.append(f"{layered.project_file} sets {', '.join(tightened)}.")
    return notes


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


@dataclass(frozen=True)
class _Page:
    """What `pitap budget` prints."""

    settings: BudgetSettings
    standings: dict[Kind, Standing]
    notes: list[str]
    now: float

    def view(self) -> RenderableType:
        notes = map(Text, self.notes)
        limited = [kind for kind in KINDS if limits.thresholds(self.settings, kind)]
        if not limited and any(standing.stopped for standing in self.standings.values()):
            return Group(*notes)
        if not limited:
            return _NO_BUDGET
        listing = table("", ">Now", ">Warn", ">Standard", ">Stop", "State")
        for kind in limited:
            standing = self.standings[kind]
            title = _TITLES[kind]
            if standing.window:
                title += f" ({standing.window})"
            values = standing.now, standing.warn, standing.standard, standing.stop
            figures = ["-" if value is None else limits.amount(kind, value) for value in values]
            listing.add_row(title, *figures, self._state(kind))
        return Group(listing, *notes)

    def _state(self, kind: Kind) -> Text:
        standing = self.standings[kind]
        lift = limits.lift_text(self.settings, kind, self.now)
        if lift and not standing.stopped:
            return Text(lift, "yellow")
        if standing.stopped and standing.reached != "stop":
            return Text(limits.STATES["stop"], "red")
        if standing.reached and standing.until:
            style = "red" if standing.reached == "stop" else "yellow"
            return Text(f"{limits.STATES[standing.reached]} until {soon(standing.until, self.now)}", style)
        if standing.now is None:
            return Text("no reading yet")
        return Text("within limits")
