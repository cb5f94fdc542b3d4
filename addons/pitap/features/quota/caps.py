"""Reads a workspace's monthly cap on one member's credits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pitap.features.quota import spellings
from pitap.features.quota.model import Reading, SpendLimit
from pitap.features.quota.spellings import part, value
from pitap.util.fields import flag, number

_NOT_ENFORCED = ("none", "off", "disabled", "no_limit")


def from_usage(document: Mapping[str, Any], now: float) -> SpendLimit | None:
    """The cap in the answer of `wham/usage`, which has three places for it."""
    control = part(document, "spend_control")
    reached = bool(flag(value(control, "reached")))
    for holder in (document, part(document, "rate_limit"), control):
        cap = _individual_limit(part(holder, "individual_limit"), reached, now)
        if cap.limit is not None or cap.used_percent is not None:
            return cap
    return SpendLimit(reached=True) if reached else None


def from_monthly_usage(document: Mapping[str, Any]) -> SpendLimit | None:
    """The cap in the answer of `monthly-usage`, for workspaces whose usage answer leaves it out."""
    effective = part(document, "effective_monthly_limit")
    limit = number(value(effective, "limit"))
    if not limit or limit < 0 or str(value(effective, "enforcement_mode")).lower() in _NOT_ENFORCED:
        return None
    used = number(value(document, "current_month_usage"))
    return SpendLimit(reached=False, used=used, limit=limit, used_percent=_share(used, limit))


def with_cap(reading: Reading, cap: SpendLimit | None) -> Reading:
    """A reading from the endpoint, with a cap that was read separately."""
    if reading.details is None:
        return reading
    return replace(reading, details=replace(reading.details, spend_limit=cap)).with_cap_as_window()


def _individual_limit(source: Mapping[str, Any], reached: bool, now: float) -> SpendLimit:
    limit = number(value(source, "limit"))
    used = number(value(source, "used"))
    remaining = number(value(source, "remaining"))
    if used is None and limit is not None and remaining is not None:
        used = limit - remaining
    # The amounts are exact, while the percentages are whole numbers.
    percent = _share(used, limit)
    if percent is None:
        percent = spellings.used_percent(source)
    return SpendLimit(reached, used, limit, spellings.reset_time(source, now), percent)


def _share(used: float | None, limit: float | None) -> float | None:
    if used is None or limit is None or limit <= 0:
        return None
    return spellings.clamp_percent(round(100 * used / limit, 4))
