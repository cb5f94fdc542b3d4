"""Where list prices come from: the genai-prices package, and pi's catalog for a model that it lacks."""

from typing import TYPE_CHECKING

import msgspec

from pitap.app.prices import table
from pitap.app.prices.table import TokenRates
from pitap.util.bounded import remember
from pitap.wire.hosts import Login, provider_of

if TYPE_CHECKING:
    from pitap.settings.tier import Tier

# The package's prices change at midnight UTC.
_DAY_SECONDS = 86400
_REMEMBERED_MODELS = 500


# The genai-prices package


def published(model: str, tier: Tier, at: float, input_tokens: int) -> TokenRates | None:
    """The package's rates for a request of this size at this time, if it has the model at that tier."""
    listed = table.find(model)
    if listed is None:
        return None
    day = at // _DAY_SECONDS
    for row in reversed(listed.rows.get(tier, ())):
        if day >= row.first_day and input_tokens >= row.least_input:
            return row.rates
    return None


def models_with(tier: Tier) -> list[str]:
    """The models for which the package lists this tier."""
    return [model.id for model in table.models() if tier in model.rows]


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
