"""Attempts at reset credits, and what became of them. These classes are also the stored format."""

from dataclasses import dataclass, field
from typing import Literal

from pitap.features.quota.model import Window

Trigger = Literal["manual", "expiry", "armed"]
Outcome = Literal["reset", "already_redeemed", "nothing_to_reset", "no_credit", "not_sent", "unknown"]
_CODES: tuple[Outcome, ...] = ("reset", "already_redeemed", "nothing_to_reset", "no_credit")


def outcome_of(code: object) -> Outcome:
    """What the service's code means. One that is new to us says nothing, whatever the status."""
    return next((known for known in _CODES if known == code), "unknown")


@dataclass
class Attempt:
    """One logical try at one credit. It is stored as `unknown` before anything is sent."""

    # The idempotency key.
    key: str
    credit_id: str
    trigger: Trigger
    started_at: float
    outcome: Outcome = "unknown"
    retries: int = 0
    # For an unknown outcome: the kind of error, or the code that was not understood.
    cause: str | None = None
    windows_reset: int | None = None
    # The main windows; None when they could not be read.
    before: tuple[Window, ...] | None = None
    after: tuple[Window, ...] | None = None

    @property
    def spent(self) -> bool:
        return self.outcome in ("reset", "already_redeemed")

    @property
    def settled(self) -> bool:
        return self.outcome != "unknown"

    @property
    def declined(self) -> bool:
        """Whether it is certain that this attempt spent nothing."""
        return self.settled and not self.spent


@dataclass
class Records:
    """What pitap keeps of one account's resets."""

    armed: str | None = None
    attempts: list[Attempt] = field(default_factory=list)

    def unsettled(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.settled]

    def latest(self, credit_id: str) -> Attempt | None:
        """The last attempt at a credit."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.credit_id == credit_id), None)

    def knows_unspent(self, credit_id: str) -> bool:
        """Whether the last attempt at a credit is known to have left it alone."""
        attempt = self.latest(credit_id)
        return attempt is not None and attempt.declined
