"""What the actions on reset credits give, and so what their `--json` prints."""

from dataclasses import dataclass

from pitap.features.resets.attempts import Attempt
from pitap.features.resets.plans import Fate, Plan
from pitap.settings.quota import AutoRedeem


@dataclass(frozen=True)
class CreditPlan:
    """A credit, and what will happen to it."""

    id: str
    title: str
    status: str | None
    reset_type: str | None
    granted_at: float | None
    expires_at: float | None
    supported_by_plan: bool
    label: str
    redeemable: bool
    fate: Fate
    plan: str
    acts_at: float | None

    @classmethod
    def of(cls, plan: Plan) -> CreditPlan:
        credit = plan.credit
        return cls(
            **vars(credit),
            label=credit.label,
            redeemable=plan.redeemable,
            fate=plan.fate,
            plan=plan.text,
            acts_at=plan.at,
        )


@dataclass(frozen=True)
class Overview:
    """An account's credits."""

    account: str
    auto_redeem: AutoRedeem
    available_count: int | None
    armed: str | None
    credits: list[CreditPlan]
    notes: list[str]


@dataclass(frozen=True)
class CreditChoice:
    """A credit to offer in a picker."""

    id: str
    label: str
    account_name: str | None


@dataclass
class Redemption(Attempt):
    """An attempt that has just run."""

    # Why the outcome is unknown, in full.
    problem: str | None = None
    # The credit's status in the list afterwards.
    credit_status: str | None = None


@dataclass(frozen=True)
class Armed:
    """The id of the credit that will be spent when the limit is next hit."""

    armed: str


@dataclass(frozen=True)
class Disarmed:
    """The id of the credit that is no longer armed."""

    # None if no credit was armed.
    disarmed: str | None
