"""The tiers as the wire names them. Reports use this without loading the settings models."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pitap.settings.tier import Tier

WIRE_VALUES: dict[Tier, str] = {
    "standard": "default",
    "fast": "priority",
    "ultrafast": "ultrafast",
    "flex": "flex",
}


def tier_of(value: str | None) -> Tier | None:
    """The tier that a wire value stands for. Absent and `auto` count as Standard."""
    if value in (None, "auto"):
        return "standard"
    return next((tier for tier, wire in WIRE_VALUES.items() if value in (tier, wire)), None)


def tier_name(value: str | None) -> str:
    """The name that people see, such as Fast, for a tier or its wire value."""
    return (tier_of(value) or value or "").title()


# What a paid tier takes from the allowance, as a multiple of Standard.
ALLOWANCE = {"fast": 2.5, "ultrafast": 8.0}
