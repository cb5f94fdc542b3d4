"""Which of the user's own limits are reached, and what to say about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pitap.core.insight.periods import soon
from pitap.core.settings.budget import BudgetSettings, DollarLimits, QuotaLimits

Kind = Literal["quota", "dollars"]
Level = Literal["warn", "standard", "stop"]
KINDS: tuple[Kind, ...] = ("quota", "dollars")
LEVELS: tuple[Level, ...] = ("warn", "standard", "stop")
STATES = {"warn": "warning", "standard": "paid tiers are off", "stop": "new turns are stopped"}
_LIFT = "`pitap budget lift`"


@dataclass(frozen=True)
class Gauge:
    """The percentage left of one quota window, or the day's dollars."""

    kind: Kind
    value: float
    # When it starts afresh.
    until: float
    window: str | None = None

    def __str__(self) -> str:
        if self.kind == "quota":
            return f"{self.value:g}% of the {self.window} quota is left"
        return f"API use today is {amount(self.kind, self.value)}"


@dataclass(frozen=True)
class Breach:
    gauge: Gauge
    level: Level
    threshold: float

    @property
    def reason(self) -> str:
        return f"{self.gauge}, and your budget's limit is {amount(self.gauge.kind, self.threshold)}"

    def message(self, now: float) -> str:
        until = soon(self.gauge.until, now)
        if self.level == "stop":
            # pi never retries an error that says "out of budget". Without it, a limit of $500 or
            # $429 would read as an HTTP status that is worth retrying.
            remedy = f"New turns are stopped until {until}; to go on, run {_LIFT}."
            return f"pitap: out of budget: {self.reason}. {remedy}"
        if self.level == "standard":
            remedy = f"Fast and Ultrafast are off until {until}; to allow them, run {_LIFT}."
            return f"Budget: {self.reason}. {remedy}"
        return f"Budget: {self.gauge}."


def amount(kind: Kind, value: float) -> str:
    if kind == "quota":
        return f"{value:g}%"
    return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.4f}"


def section(settings: BudgetSettings, kind: Kind) -> QuotaLimits | DollarLimits:
    return settings.quota if kind == "quota" else settings.dollars


def thresholds(settings: BudgetSettings, kind: Kind) -> dict[Level, float]:
    values = ((level, getattr(section(settings, kind), level)) for level in LEVELS)
    return {level: value for level, value in values if value is not None}


def lifted_until(settings: BudgetSettings, kind: Kind, now: float) -> float | None:
    until = section(settings, kind).lifted_until
    return until.timestamp() if until and until.timestamp() > now else None


def lift_text(settings: BudgetSettings, kind: Kind, now: float) -> str | None:
    own, until = section(settings, kind), lifted_until(settings, kind, now)
    kept = ", except the stop" if own.lift_keeps_stop and own.stop is not None else ""
    return f"lifted until {soon(until, now)}{kept}" if until else None


def breaches(settings: BudgetSettings, gauges: Iterable[Gauge]) -> list[Breach]:
    """Lifted or not. The gravest comes first, and among equals the one that lasts longest."""
    found = [
        Breach(gauge, level, threshold)
        for gauge in gauges
        for level, threshold in thresholds(settings, gauge.kind).items()
        if (gauge.value <= threshold if gauge.kind == "quota" else gauge.value >= threshold)
    ]
    return sorted(found, key=lambda breach: (LEVELS.index(breach.level), breach.gauge.until), reverse=True)


def in_force(settings: BudgetSettings, gauges: Iterable[Gauge], now: float) -> list[Breach]:
    def lifted(kind: Kind, level: Level) -> bool:
        kept = level == "stop" and section(settings, kind).lift_keeps_stop
        return not kept and lifted_until(settings, kind, now) is not None

    return [one for one in breaches(settings, gauges) if not lifted(one.gauge.kind, one.level)]
