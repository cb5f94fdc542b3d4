"""Reads OpenAI's prices out of the genai-prices package, for `table`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from pitap.app.prices.table import Model, Row, TokenRates
from pitap.app.tiers.names import WIRE_VALUES

if TYPE_CHECKING:
    from pitap.settings.tier import Tier

_EPOCH = datetime.fromtimestamp(0, UTC)


def models() -> list[Model]:
    """The models, in the order in which the package tries their names."""
    return [_model(listed) for listed in get_snapshot().find_provider(None, "openai", None).models]


def _model(listed: types.ModelInfo) -> Model:
    by_tier: dict[str, list[Row]] = {tier: list(_rows(listed, tier)) for tier in WIRE_VALUES}
    priced = {tier: rows for tier, rows in by_tier.items() if any(row.rates for row in rows)}
    return Model(listed.id, _pattern(listed.match), priced)


def _pattern(clause: types.MatchLogic) -> str:
    match clause:
        case types.ClauseEquals(text):
            return rf"{re.escape(text.lower())}\Z"
        case types.ClauseStartsWith(text):
            return re.escape(text.lower())
        case types.ClauseEndsWith(text):
            return rf".*{re.escape(text.lower())}\Z"
        case types.ClauseContains(text):
            return f".*{re.escape(text.lower())}"
        case types.ClauseRegex(expression):
            return f".*(?:{expression})"
        case types.ClauseOr(clauses):
            return "|".join(map(_pattern, clauses))
        case types.ClauseAnd(clauses):
            return "".join(f"(?={_pattern(part)})" for part in clauses)


def _rows(listed: types.ModelInfo, tier: Tier) -> Iterator[Row]:
    """The package's own answer for each day and each size of request at which it may change."""
    for first_day in sorted({0, *_days_of_change(listed)}):
        price = _price(listed, tier, _EPOCH + timedelta(days=first_day))
        if price is None:
            yield Row(first_day, 0, None)
            continue
        for least_input in sorted({0, *_sizes_of_change(price)}):
            yield Row(first_day, least_input, _rates(price, least_input))


def _days_of_change(listed: types.ModelInfo) -> Iterator[int]:
    constraints = [variant.constraint for variant in listed.price_variants or ()]
    if isinstance(listed.prices, list):
        constraints += [conditional.constraint for conditional in listed.prices]
    for constraint in constraints:
        if isinstance(constraint, types.StartDateConstraint):
            yield (constraint.start_date - _EPOCH.date()).days


def _sizes_of_change(price: types.ModelPrice) -> Iterator[int]:
    for rate in vars(price).values():
        if isinstance(rate, types.TieredPrices):
            yield from (step.start + 1 for step in rate.tiers)


def _price(listed: types.ModelInfo, tier: Tier, at: datetime) -> types.ModelPrice | None:
    standard = listed.get_prices(at)
    if tier == "standard":
        return standard
    # The package has some models' Fast as `priority`, and others' as `fast`.
    for name in (WIRE_VALUES[tier], tier):
        price = listed.get_prices(at, {"service_tier": name})
        # For a tier that it does not know, it answers with the Standard price.
        if price != standard:
            return price
    return None


def _rates(price: types.ModelPrice, input_tokens: int) -> TokenRates | None:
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


def _rate(price: Decimal | types.TieredPrices | None, input_tokens: int) -> float | None:
    if price is None:
        return None
    if not isinstance(price, types.TieredPrices):
        return float(price)
    reached = [step.price for step in price.tiers if input_tokens > step.start]
    return float(reached[-1] if reached else price.base)
