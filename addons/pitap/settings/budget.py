"""Settings for spending limits. All are off until set."""

from pydantic import AwareDatetime, Field

from pitap.settings.base import ProjectRule, Section, setting

_SOONER_BY_QUOTA = ProjectRule("only higher", lambda wanted, own: own is None or wanted >= own)
_SOONER_BY_DOLLARS = ProjectRule("only lower", lambda wanted, own: own is None or wanted <= own)
_LIFT = "Until when `pitap budget lift` has lifted these limits."
_KEEP_STOP = "Whether that lift leaves `stop` in force."


class QuotaLimits(Section):
    """The limits on the percentage of Codex quota that is left."""

    warn: float | None = setting(
        None, "Warn at this percentage of a Codex window left.", project=_SOONER_BY_QUOTA, ge=0, le=100
    )
    standard: float | None = setting(None, "Leave a paid tier at this percentage left.", ge=0, le=100)
    stop: float | None = setting(
        None, "Stop new turns at this percentage left.", project=_SOONER_BY_QUOTA, ge=0, le=100
    )
    lifted_until: AwareDatetime | None = setting(None, _LIFT)
    lift_keeps_stop: bool = setting(False, _KEEP_STOP)


class DollarLimits(Section):
    """The limits on a day's API spending."""

    warn: float | None = setting(
        None, "Warn at this many US dollars of API use in a day.", project=_SOONER_BY_DOLLARS, ge=0
    )
    standard: float | None = setting(None, "Leave a paid tier at this many dollars in a day.", ge=0)
    stop: float | None = setting(
        None, "Stop new turns at this many dollars in a day.", project=_SOONER_BY_DOLLARS, ge=0
    )
    lifted_until: AwareDatetime | None = setting(None, _LIFT)
    lift_keeps_stop: bool = setting(False, _KEEP_STOP)


class BudgetSettings(Section):
    """The user's own limits."""

    quota: QuotaLimits = Field(default_factory=QuotaLimits)
    dollars: DollarLimits = Field(default_factory=DollarLimits)
