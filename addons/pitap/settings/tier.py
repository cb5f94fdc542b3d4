"""Settings for the edits that pitap makes to a request, and for what it knows of models."""

from typing import Literal

from pydantic import AwareDatetime

from pitap.settings.base import Section, setting

Tier = Literal["off", "standard", "fast", "ultrafast", "flex"]
Verbosity = Literal["default", "low", "medium", "high"]
# `off` is above `standard` because it lets a client's own paid tier through.
TIERS_BY_PRICE: tuple[Tier, ...] = ("flex", "standard", "off", "fast", "ultrafast")


class TemporaryTier(Section):
    """A tier that stands in for the default until it lapses."""

    tier: Tier | None = setting(None, "The tier set by `pitap tier --for`.")
    until: AwareDatetime | None = setting(None, "When that tier lapses.")


class Rates(Section):
    """The prices of a model's tokens."""

    input: float = setting(..., "US dollars per million input tokens.", ge=0)
    output: float = setting(..., "US dollars per million output tokens.", ge=0)
    cached: float | None = setting(None, "Per million cached tokens; the input rate if unset.", ge=0)
    cache_write: float | None = setting(None, "Per million cache writes; the input rate if unset.", ge=0)


class ModelOverride(Section):
    """What the user says of a model, in place of what pitap knows."""

    tiers: list[Literal["fast", "ultrafast", "flex"]] | None = setting(None, "The tiers this model has.")
    verbosity: bool | None = setting(None, "Whether this model takes `text.verbosity`.")
    price: Rates | None = setting(None, "Standard prices.")
    long_price: Rates | None = setting(None, "Prices for requests with more input than `long_above`.")
    long_above: int | None = setting(None, "Input tokens above which `long_price` applies.", gt=0)
    multipliers: dict[Literal["fast", "ultrafast", "flex"], float] = setting(
        {}, "Each tier's price as a multiple of the standard price."
    )
