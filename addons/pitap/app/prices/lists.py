"""Where list prices come from: the genai-prices package, and pi's catalog for a model that it lacks.

Only the data that is installed with the package is used. Nothing is fetched.
"""

import functools
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pitap.app.tiers.names import WIRE_VALUES
from pitap.util.bounded import remember
from pitap.wire.hosts import Login, provider_of

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelPrice, Provider, TieredPrices

    from pitap.settings.tier import Tier

# The package's prices change at midnight UTC.
DAY_SECONDS = 86400
_REMEMBERED_MODELS = 500


class TokenRates(NamedTuple):
    """US dollars per million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float
    input_audio: float
    input_image: float
    output_audio: float

    @classmethod
    def filled(cls, input: float, output: float, **others: float | None) -> TokenRates:
        """Rates in which a kind of token that has no rate of its own costs as much as text."""
        as_text = cls(input, output, input, input, input, input, output)
        return as_text._replace(**{kind: rate for kind, rate in others.items() if rate is not None})

    def times(self, multiple: float) -> TokenRates:
        return TokenRates(*(rate * multiple for rate in self))


# The genai-prices package


@functools.cache
def load() -> Provider:
    """OpenAI's part of the package. The first call takes over 0.1 s, so the daemon makes it early."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().find_provider(None, "openai", None)


def published(model: str, tier: Tier, at: float, input_tokens: int) -> TokenRates | None:
    """The package's rates for a request of this size at this time, if it has the model at that tier."""
    price = _model_price(model, tier, int(at // DAY_SECONDS))
    if price is None:
        return None
    input_rate = _rate(price.input_mtok, input_tokens)
    if input_rate is None:
        return None
    # An image model writes pictures, and an embedding model has no output to pay for.
    output_rate = _rate(price.output_image_mtok or price.output_mtok, input_tokens) or 0
    return TokenRates.filled(
        input_rate,
        output_rate,
        cached=_rate(price.cache_read_mtok, input_tokens),
        cache_write=_rate(price.cache_write_mtok, input_tokens),
        input_audio=_rate(price.input_audio_mtok, input_tokens),
        input_image=_rate(price.input_image_mtok, input_tokens),
        output_audio=_rate(price.output_audio_mtok, input_tokens),
    )


def models_with(tier: Tier) -> list[str]:
    """The models for which the package lists this tier."""
    contexts = _contexts(tier)
    return [
        model.id
        for model in load().models
        if any(variant.when in contexts for variant in model.price_variants or ())
    ]


def _contexts(tier: Tier) -> list[dict[str, str]]:
    """How the package may name a tier. It has some models' Fast as `priority`, and others' as `fast`."""
    return [{"service_tier": WIRE_VALUES[tier]}, {"service_tier": tier}]


@functools.lru_cache(maxsize=_REMEMBERED_MODELS)
def _model_price(model: str, tier: Tier, day: int) -> ModelPrice | None:
    listed = load().find_model(model)
    if listed is None:
        return None
    date = datetime.fromtimestamp(day * DAY_SECONDS, UTC)
    standard = listed.get_prices(date)
    if tier == "standard":
        return standard
    for context in _contexts(tier):
        price = listed.get_prices(date, context)
        # For a tier that it does not know, the package answers with the Standard price.
        if price != standard:
            return price
    return None


def _rate(price: Decimal | TieredPrices | None, input_tokens: int) -> float | None:
    from genai_prices.types import TieredPrices

    if price is None:
        return None
    if not isinstance(price, TieredPrices):
        return float(price)
    reached = [step.price for step in price.tiers if input_tokens > step.start]
    return float(reached[-1] if reached else price.base)


# pi's catalog


class PiCost(msgspec.Struct, rename="camel", frozen=True):
    """The `cost` of a model in pi's catalog. Its `tiers` are the rates for long contexts."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    input_tokens_above: float = 0
    tiers: tuple[PiCost, ...] = ()


# By provider and model. Like the package's data, these are the same for the whole process.
_pi_costs: dict[tuple[str, str], PiCost] = {}


def learn_from_pi(login: Login, model: str, cost: PiCost) -> None:
    remember(_pi_costs, (provider_of(login), model), cost, _REMEMBERED_MODELS)


def from_pi(login: Login, model: str, input_tokens: int) -> TokenRates | None:
    """The Standard rates that a pi has reported for a model."""
    cost = _pi_costs.get((provider_of(login), model))
    if cost is None:
        return None
    reached = [step for step in cost.tiers if input_tokens > step.input_tokens_above]
    cost = max(reached, key=lambda step: step.input_tokens_above, default=cost)
    # pi writes 0 for a price that it does not have.
    if not cost.input or not cost.output:
        return None
    return TokenRates.filled(
        cost.input, cost.output, cached=cost.cache_read or None, cache_write=cost.cache_write or None
    )
