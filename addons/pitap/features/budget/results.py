"""What the budget's actions give, and so what `pitap budget --json` prints."""

from msgspec import Struct

from pitap.features.budget.limits import Level


class Standing(Struct):
    """One kind of limit, and how near it is. Figures are percentages left, or dollars."""

    warn: float | None
    standard: float | None
    stop: float | None
    now: float | None
    window: str | None
    # The gravest level that is reached, lifted or not.
    reached: Level | None
    until: float | None
    lifted_until: float | None
    stopped: bool


class DollarStanding(Standing):
    """How today's API spending stands, and how sure that figure is."""

    unpriced_turns: int
    # The part of `now` that is an estimate.
    estimated: float


class BudgetState(Struct):
    """How both kinds of limit stand."""

    quota: Standing
    dollars: DollarStanding
