"""What a turn costs at API prices."""

import functools
import tomllib
from importlib import resources

from pitap.core import models
from pitap.core.settings import Settings
from pitap.core.settings.tier import ModelOverride, Rates
from pitap.core.tier_names import tier_of
from pitap.core.turn import Turn

_LONG_ABOVE = 272_000
_MULTIPLIERS = {"standard": 1.0, "fast": 2.0, "flex": 0.5}
_NOTHING = ModelOverride()


@functools.cache
def _bundled() -> dict[str, ModelOverride]:
    listed = tomllib.loads(resources.files(__package__).joinpath("prices.toml").read_text("utf-8"))
    return {model: ModelOverride.model_validate(entry) for model, entry in listed.items()}


def _entries(turn: Turn, settings: Settings) -> tuple[ModelOverride, ModelOverride]:
    model = turn.model or ""
    return models.override(settings, turn.login, model) or _NOTHING, _bundled().get(
        models.family(model), _NOTHING
    )


def multiplier(turn: Turn, settings: Settings) -> float | None:
    """The price of the turn's tier as a multiple of Standard, if known."""
    own, bundled = _entries(turn, settings)
    value = turn.tier_sent
    if value in (None, "auto") and turn.login == "api_key":
        # The API project's own setting chose, and only the echo tells which.
        value = turn.tier_echoed
    multipliers: dict[str, float] = {**_MULTIPLIERS, **bundled.multipliers, **own.multipliers}  # type: ignore[dict-item]
    return multipliers.get(tier_of(value) or "")


def rates(turn: Turn, settings: Settings) -> Rates | None:
    """Standard rates for the turn's model and its amount of input."""
    own, bundled = _entries(turn, settings)
    long_price = own.long_price or (None if own.price else bundled.long_price)
    if long_price and (turn.input_tokens or 0) > (own.long_above or _LONG_ABOVE):
        return long_price
    return own.price or bundled.price


def cost(turn: Turn, settings: Settings) -> float | None:
    """None when the usage, the model's price or the tier's is unknown."""
    price, factor = rates(turn, settings), multiplier(turn, settings)
    if price is None or factor is None or turn.input_tokens is None or turn.output_tokens is None:
        return None
    cached, written = turn.cached_tokens or 0, turn.cache_write_tokens or 0
    per_million = (
        max(0, turn.input_tokens - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + turn.output_tokens * price.output
    )
    return round(per_million * factor / 1e6, 10)
