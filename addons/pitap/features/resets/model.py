"""Banked reset credits, and the service's list of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pitap.features.quota.spellings import label_of, moment_of
from pitap.features.quota.wording import format_moment
from pitap.util.errors import PitapError
from pitap.util.fields import count, flag, name, objects, text

# Both the lead before a credit's expiry and the pause between two attempts.
PERIOD = 600
_SHORTEST_ABBREVIATION = 6


@dataclass(frozen=True)
class Credit:
    """One banked reset."""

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
        expiry = "no known expiry"
        if self.expires_at:
            expiry = f"expires {format_moment(self.expires_at)}"
        return f"{self.title} ({expiry})"

    def obstacle(self, now: float) -> str | None:
        """Why the service would not redeem it."""
        if self.status != "available":
            return f"its status is {self.status or 'unknown'}"
        if self.expires_at and self.expires_at <= now:
            return "it has expired"
        if not self.supported_by_plan:
            return "the plan does not support it"
        return None

    @property
    def resets_codex_limits(self) -> bool:
        return self.reset_type == "codex_rate_limits"

    def is_due(self, now: float) -> bool:
        """Whether it is in its last ten minutes."""
        return self.expires_at is not None and 0 < self.expires_at - now <= PERIOD


@dataclass(frozen=True)
class Listing:
    """An account's credits at one moment."""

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

    def due(self, now: float) -> list[Credit]:
        """The credits that auto-redeem has to decide on now."""
        return [
            credit
            for credit in self.credits
            if credit.is_due(now) and credit.resets_codex_limits and not credit.obstacle(now)
        ]

    def rules_out(self, credit_id: str, now: float) -> bool:
        """Whether the list shows that a credit cannot be spent. A capped list may just leave it out."""
        credit = self.get(credit_id)
        if credit:
            return credit.obstacle(now) is not None
        return self.available_count is not None and self.available_count <= self.listed

    def get(self, credit_id: str | None) -> Credit | None:
        return next((credit for credit in self.credits if credit.id == credit_id), None)

    def find(self, wanted: str) -> Credit:
        """By its id, or by an ending that only one id has."""
        wanted = wanted.strip()
        exact = self.get(wanted)
        if exact:
            return exact
        found = [credit for credit in self.credits if credit.id.lower().endswith(wanted.lower())]
        if len(found) != 1 or len(wanted) < _SHORTEST_ABBREVIATION:
            raise PitapError(
                f"{wanted!r} names no single reset credit of this account. Give an id from `pitap resets`, "
                f"or at least its last {_SHORTEST_ABBREVIATION} characters."
            )
        return found[0]


def parse_listing(document: Mapping[str, Any], now: float) -> Listing:
    """The answer of `wham/rate-limit-reset-credits`."""
    parsed = map(_parse_credit, objects(document.get("credits")))
    by_id = {credit.id: credit for credit in parsed if credit}
    credits = sorted(
        by_id.values(), key=lambda credit: (credit.expires_at or math.inf, credit.granted_at or math.inf)
    )
    return Listing(
        at=now,
        credits=tuple(credits),
        available_count=count(document.get("available_count")),
        applicable_count=count(document.get("applicable_available_count")),
    )


def _parse_credit(entry: Mapping[str, Any]) -> Credit | None:
    credit_id = text(entry.get("id"))
    if not credit_id or not credit_id.isprintable():
        return None
    return Credit(
        id=credit_id,
        title=label_of(entry.get("title")) or "Reset credit",
        status=name(entry.get("status")),
        reset_type=name(entry.get("reset_type")),
        granted_at=_parse_time(entry.get("granted_at")),
        expires_at=_parse_time(entry.get("expires_at")),
        supported_by_plan=flag(entry.get("is_supported_by_plan")) is not False,
    )


def _parse_time(value: object) -> float | None:
    try:
        parsed = datetime.fromisoformat(text(value) or "")
        return moment_of(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except ValueError, OverflowError:
        return None
