"""Banked reset credits: what they are, when one is worth spending, and what became of an attempt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pitap.core.errors import PitapError
from pitap.core.loose import count, flag, name, objects, text
from pitap.core.quota import Reading, Window
from pitap.core.quota.spellings import label_of, moment_of
from pitap.core.quota.wording import format_moment, format_percent

# Both the lead before a credit's expiry and the pause between two attempts.
PERIOD = 600
_SHORTEST_ABBREVIATION = 6

Trigger = Literal["manual", "expiry", "armed"]
Outcome = Literal["reset", "already_redeemed", "nothing_to_reset", "no_credit", "not_sent", "unknown"]
_CODES: tuple[Outcome, ...] = ("reset", "already_redeemed", "nothing_to_reset", "no_credit")


@dataclass(frozen=True)
class Credit:
    id: str
    title: str
    status: str | None
    reset_type: str | None
    granted_at: float | None
    # None when it does not expire, or when the date cannot be read.
    expires_at: float | None
    supported_by_plan: bool = True

    @property
    def label(self) -> str:
        expiry = f"expires {format_moment(self.expires_at)}" if self.expires_at else "no known expiry"
        return f"{self.title} ({expiry})"

    def obstacle(self, now: float) -> str | None:
        """Why the service would not redeem it."""
        if self.status != "available":
            return f"its status is {self.status or 'unknown'}"
        if self.expires_at and self.expires_at <= now:
            return "it has expired"
        return None if self.supported_by_plan else "the plan does not support it"

    @property
    def resets_codex_limits(self) -> bool:
        return self.reset_type == "codex_rate_limits"

    def is_due(self, now: float) -> bool:
        return self.expires_at is not None and 0 < self.expires_at - now <= PERIOD


@dataclass(frozen=True)
class Listing:
    at: float
    # By expiry, then by grant. The service may list fewer than it counts.
    credits: tuple[Credit, ...]
    available_count: int | None
    applicable_count: int | None

    @property
    def allows_automatic(self) -> bool:
        return bool(self.available_count) and self.applicable_count != 0

    @property
    def listed(self) -> int:
        return sum(credit.status == "available" for credit in self.credits)

    def get(self, credit_id: str | None) -> Credit | None:
        return next((credit for credit in self.credits if credit.id == credit_id), None)

    def find(self, wanted: str) -> Credit:
        """By its id, or by an ending that only one id has."""
        wanted = wanted.strip()
        if exact := self.get(wanted):
            return exact
        found = [credit for credit in self.credits if credit.id.lower().endswith(wanted.lower())]
        if len(found) != 1 or len(wanted) < _SHORTEST_ABBREVIATION:
            raise PitapError(
                f"{wanted!r} names no single reset credit of this account. Give an id from `pitap resets`, "
                f"or at least its last {_SHORTEST_ABBREVIATION} characters."
            )
        return found[0]


def parse_listing(document: Mapping[str, Any], now: float) -> Listing:
    credits = {
        credit_id: Credit(
            credit_id,
            label_of(entry.get("title")) or "Reset credit",
            name(entry.get("status")),
            name(entry.get("reset_type")),
            _parse_time(entry.get("granted_at")),
            _parse_time(entry.get("expires_at")),
            flag(entry.get("is_supported_by_plan")) is not False,
        )
        for entry in objects(document.get("credits"))
        if (credit_id := text(entry.get("id"))) and credit_id.isprintable()
    }
    never = float("inf")
    ordered = sorted(
        credits.values(), key=lambda credit: (credit.expires_at or never, credit.granted_at or never)
    )
    available, applicable = (
        count(document.get(key)) for key in ("available_count", "applicable_available_count")
    )
    return Listing(now, tuple(ordered), available, applicable)


def _parse_time(value: object) -> float | None:
    try:
        parsed = datetime.fromisoformat(text(value) or "")
        return moment_of(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except ValueError, OverflowError:
        return None


def why_useless(reading: Reading | None, now: float) -> str | None:
    """Why a reset would gain nothing, or None if it would.

    A reset is reported to restart the longest window's clock. That is a loss when the window has been
    used more slowly than it has run, since the next free reset then comes later.
    """
    if reading and reading.reached:
        return None
    longest = reading.windows[-1] if reading and reading.windows else None
    elapsed = longest.elapsed_percent(now) if longest else None
    if longest is None or elapsed is None:
        return "no limit is known to be reached, and the window's progress is unknown"
    if longest.used_percent and longest.used_percent >= elapsed:
        return None
    used = format_percent(longest.used_percent)
    return f"the {longest.label} window is {used} used and {format_percent(elapsed)} elapsed"


def reset_would_lift(reading: Reading | None) -> bool:
    """Whether the text allowance is used up. A reset buys no workspace credits and lifts no admin's cap."""
    return reading is not None and reading.reached and reading.reached_type in (None, "rate_limit_reached")


def outcome_of(code: object) -> Outcome:
    """A success status alone says nothing, and neither does a code that is new to us."""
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


@dataclass
class Records:
    """What pitap keeps of one account's resets."""

    armed: str | None = None
    attempts: list[Attempt] = field(default_factory=list)

    def unsettled(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.outcome == "unknown"]
