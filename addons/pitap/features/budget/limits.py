"""Which of the user's own limits are reached, and what to say about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pitap.settings.budget import BudgetSettings, DollarLimits, QuotaLimits
from pitap.util.periods import soon

Kind = Literal["quota", "dollars"]
Level = Literal["warn", "standard", "stop"]
KINDS: tuple[Kind, ...] = ("quota", "dollars")
LEVELS: tuple[Level, ...] = ("warn", "standard", "stop")
STATES = {"warn": "warning", "standard": "paid tiers are off", "stop": "new turns are stopped"}
# pi never retries an error that says "out of budget". Without it, a limit of $500 or $429 would read
# as an HTTP status that is worth retrying.
STOPPED = "pitap: out of budget"
UNREADABLE = (
    f"{STOPPED}, possibly: the ledger cannot be read, so there is no telling whether your stop is reached. "
    "`pitap status` gives the cause; to go on anyway, run `pitap budget lift --for 1h`."
)
_LIFT = "`pitap budget lift`"


@dataclass(frozen=True)
class Gauge:
    """The percentage left of one quota window, or the day's dollars."""

    kind: Kind
    value: float
    # When it starts afresh.
    until: float
    window: str | None = None
    # The estimated dollars of the turns in flight.
    reserved: float = 0.0

    def __str__(self) -> str:
        if self.kind == "quota":
            return f"{self.value:g}% of the {self.window} quota is left"
        spent = f"API use today is {amount(self.kind, self.value)}"
        if self.reserved:
            return f"{spent}, with about {amount(self.kind, self.reserved)} more under way"
        return spent

    def reaches(self, threshold: float) -> bool:
        """Whether the gauge is at a limit or past it."""
        if self.kind == "quota":
            return self.value <= threshold
        return self.value + self.reserved >= threshold


@dataclass(frozen=True)
class Breach:
    """A limit that is reached."""

    gauge: Gauge
    level: Level
    threshold: float

    @property
    def reason(self) -> str:
        return f"{self.gauge}, and your budget's limit is {amount(self.gauge.kind, self.threshold)}"

    def message(self, now: float) -> str:
        """What happened, and what to do next."""
        until = soon(self.gauge.until, now)
        if self.level == "warn":
            return f"Budget: {self.gauge}."
        if self.level == "standard":
            remedy = f"Fast and Ultrafast are off until {until}; to allow them, run {_LIFT}."
            return f"Budget: {self.reason}. {remedy}"
        if self.gauge.reserved and self.gauge.value < self.threshold:
            remedy = "Try again when those turns have ended, or run `pitap budget lift --for 1h`."
        else:
            remedy = f"New turns are stopped until {until}; to go on, run {_LIFT}."
        return f"{STOPPED}: {self.reason}. {remedy}"


def amount(kind: Kind, value: float) -> str:
    """A figure with its unit."""
    if kind == "quota":
        return f"{value:g}%"
    if 0 < value < 0.1:
        return f"${value:.4f}"
    return f"${value:,.2f}"


def section(settings: BudgetSettings, kind: Kind) -> QuotaLimits | DollarLimits:
    """The settings of one kind of limit."""
    return settings.quota if kind == "quota" else settings.dollars


def thresholds(settings: BudgetSettings, kind: Kind) -> dict[Level, float]:
    """The levels that are set, lifted or not."""
    values = {level: getattr(section(settings, kind), level) for level in LEVELS}
    return {level: value for level, value in values.items() if value is not None}


def lifted_until(settings: BudgetSettings, kind: Kind, now: float) -> float | None:
    """The end of the lift that is running, if one is."""
    until = section(settings, kind).lifted_until
    if until and until.timestamp() > now:
        return until.timestamp()
    return None


def lift_text(settings: BudgetSettings, kind: Kind, now: float) -> str | None:
    """`lifted until 14:00`, if a lift is running."""
    until = lifted_until(settings, kind, now)
    if not until:
        return None
    if has_stop(settings, kind, now):
        return f"lifted until {soon(until, now)}, except the stop"
    return f"lifted until {soon(until, now)}"


def has_stop(settings: BudgetSettings, kind: Kind, now: float) -> bool:
    """Whether a stop is set and not lifted."""
    return section(settings, kind).stop is not None and not _is_lifted(settings, kind, "stop", now)


def _is_lifted(settings: BudgetSettings, kind: Kind, level: Level, now: float) -> bool:
    if level == "stop" and section(settings, kind).lift_keeps_stop:
        return False
    return lifted_until(settings, kind, now) is not None


def breaches(settings: BudgetSettings, gauges: Iterable[Gauge]) -> list[Breach]:
    """The limits reached, lifted or not: the gravest first, and among equals the one that lasts longest."""
    found = [
        Breach(gauge, level, threshold)
        for gauge in gauges
        for level, threshold in thresholds(settings, gauge.kind).items()
        if gauge.reaches(threshold)
    ]
    return sorted(found, key=lambda breach: (LEVELS.index(breach.level), breach.gauge.until), reverse=True)


def in_force(settings: BudgetSettings, gauges: Iterable[Gauge], now: float) -> list[Breach]:
    """The limits that are reached and not lifted, in the same order."""
    reached = breaches(settings, gauges)
    return [breach for breach in reached if not _is_lifted(settings, breach.gauge.kind, breach.level, now)]
