"""What will happen to each reset credit, and when, if the user does nothing."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from pitap.features.quota.model import Reading
from pitap.features.quota.wording import format_moment
from pitap.features.resets.attempts import Records
from pitap.features.resets.judging import why_useless
from pitap.features.resets.model import PERIOD, Credit, Listing
from pitap.settings.quota import AutoRedeem

Fate = Literal["redeem", "skip", "armed", "keep", "expire", "blocked", "unavailable"]


@dataclass(frozen=True)
class Plan:
    """What will happen to one credit."""

    credit: Credit
    fate: Fate
    text: str
    # When auto-redeem acts or decides.
    at: float | None = None

    @property
    def redeemable(self) -> bool:
        return self.fate not in ("blocked", "unavailable")


@dataclass(frozen=True)
class Situation:
    """Everything that decides the fate of an account's credits."""

    listing: Listing
    reading: Reading | None
    records: Records
    mode: AutoRedeem
    # The ids of the credits that the guard has seen an attempt at, and when it allows the next.
    attempted: Container[str]
    blocked_until: float
    now: float
    # Whether the guard allows no attempt at all until the user mends it.
    guard_is_stuck: bool = False

    def plans(self) -> list[Plan]:
        plans = []
        free_at = self.blocked_until
        for credit in self.listing.credits:
            plan = self._ruled_out(credit)
            if plan is None:
                plan = self._at_expiry(credit, free_at)
                if plan.fate == "redeem" and plan.at:
                    free_at = plan.at + PERIOD
                if credit.id == self.records.armed:
                    text = f"armed: redeemed when the limit is next hit; failing that, {plan.text}"
                    plan = Plan(credit, "armed", text, plan.at)
            plans.append(plan)
        return plans

    def _ruled_out(self, credit: Credit) -> Plan | None:
        obstacle = credit.obstacle(self.now)
        if obstacle:
            return Plan(credit, "unavailable", f"cannot be redeemed: {obstacle}")
        if self.guard_is_stuck:
            return Plan(credit, "blocked", "cannot be redeemed, by you or automatically: see below")
        if any(attempt.credit_id == credit.id for attempt in self.records.unsettled()):
            return Plan(credit, "blocked", "tried, outcome unknown: `pitap resets retry` settles it")
        if credit.id in self.attempted and not self.records.knows_unspent(credit.id):
            return Plan(credit, "blocked", "tried once already, so it is blocked on this machine")
        return None

    def _at_expiry(self, credit: Credit, free_at: float) -> Plan:
        if credit.expires_at is None:
            return Plan(credit, "keep", "kept until you redeem it")
        if free_at == self.blocked_until and self._was_declined_last(credit):
            free_at = 0
        at = max(credit.expires_at - PERIOD, free_at, self.now)
        obstacles = {
            "resets.auto_redeem is off": self.mode == "off",
            "auto-redeem does not know this kind of credit": not credit.resets_codex_limits,
            "the service counts no credit as usable now": not self.listing.allows_automatic,
            "only one attempt is made in ten minutes": at >= credit.expires_at,
        }
        for obstacle, applies in obstacles.items():
            if applies:
                return Plan(credit, "expire", f"expires unless you redeem it: {obstacle}")
        when = format_moment(at)
        if self.mode == "always":
            return Plan(credit, "redeem", f"auto-redeems {when}", at)
        reason = why_useless(self.reading, self.now)
        if reason:
            return Plan(credit, "skip", f"decided {when}; it would be skipped now, as {reason}", at)
        return Plan(credit, "redeem", f"auto-redeems {when}, if a reset is still useful then", at)

    def _was_declined_last(self, credit: Credit) -> bool:
        """Whether the guard's pause comes from an attempt at this credit, which it then does not hold up."""
        return any(last.credit_id == credit.id and last.declined for last in self.records.attempts[-1:])
