"""What a turn costs at API prices: the user's own prices, else those of the price lists."""

from pitap.app import models
from pitap.app.prices import lists
from pitap.app.prices.table import TokenRates
from pitap.app.tiers.names import tier_of
from pitap.settings import Settings
from pitap.settings.tier import ModelOverride, Rates, Tier
from pitap.wire.hosts import Login
from pitap.wire.turn import Turn

# For a model whose price at the tier is listed nowhere. Ultrafast has no usual price.
USUAL_MULTIPLES: dict[Tier, float] = {"standard": 1.0, "fast": 2.0, "flex": 0.5}
# As a multiple of a 30-minute cache write, which is the one that the lists have.
_CACHE_WRITE_12H_MULTIPLE = 2
_LONG_ABOVE = 272_000
_NO_OVERRIDE = ModelOverride()


class ModelPrices:
    """The prices of one model, with one login, at one time."""

    def __init__(self, settings: Settings, login: Login | None, model: str, at: float) -> None:
        self._own = models.override(settings, login, model) or _NO_OVERRIDE
        self._login: Login = login or "api_key"
        self._model = model
        self._at = at

    def rates(self, tier: Tier, input_tokens: int = 0) -> TokenRates | None:
        """The rates for a request with this much input, if they are known."""
        standard = self._own_rates(input_tokens)
        is_overridden = standard is not None or tier in self._own.multipliers
        if not is_overridden and (published := self._published(tier, input_tokens)):
            return published
        standard = standard or self._listed_standard(input_tokens)
        multiple = self.multiple(tier)
        if standard is None or multiple is None:
            return None
        return standard.times(multiple)

    def multiple(self, tier: Tier) -> float | None:
        """A tier's price as a multiple of Standard, if it is known."""
        for own_tier, multiple in self._own.multipliers.items():
            if own_tier == tier:
                return multiple
        standard = self._published("standard", 0)
        at_tier = self._published(tier, 0)
        if standard and at_tier and standard.output:
            return at_tier.output / standard.output
        return USUAL_MULTIPLES.get(tier)

    def _own_rates(self, input_tokens: int) -> TokenRates | None:
        own: Rates | None = self._own.price
        if self._own.long_price and input_tokens > (self._own.long_above or _LONG_ABOVE):
            own = self._own.long_price
        if own is None:
            return None
        return TokenRates.filled(own.input, own.output, cached=own.cached, cache_write=own.cache_write)

    def _listed_standard(self, input_tokens: int) -> TokenRates | None:
        published = self._published("standard", input_tokens)
        return published or lists.from_pi(self._login, self._model, input_tokens)

    def _published(self, tier: Tier, input_tokens: int) -> TokenRates | None:
        return lists.published(self._model, tier, self._at, input_tokens)


def billed_tier(turn: Turn) -> Tier | None:
    """The tier that a turn is priced at. None for one that pitap does not know.

    An API key pays for the tier that the answer names. A subscription's answer always names `default`.
    """
    if turn.login == "api_key" and turn.tier_echoed not in (None, "auto"):
        return tier_of(turn.tier_echoed)
    return tier_of(turn.tier_sent)


def rates(turn: Turn, settings: Settings) -> TokenRates | None:
    """The rates for a turn's model, tier, date and amount of input."""
    tier = billed_tier(turn)
    if tier is None or turn.model is None:
        return None
    return ModelPrices(settings, turn.login, turn.model, turn.started_at).rates(tier, turn.input_tokens or 0)


def cost(turn: Turn, settings: Settings) -> float | None:
    """A turn's cost in dollars. None when the usage, the model's price or the tier's is unknown."""
    if turn.input_tokens is None or turn.output_tokens is None:
        return None
    price = rates(turn, settings)
    if price is None:
        return None
    cached = turn.cached_tokens or 0
    written = turn.cache_write_tokens or 0
    written_for_12h = min(written, turn.cache_write_12h_tokens or 0)
    # Pictures and sound that were cached are counted with the cached tokens, so they may exceed the rest.
    fresh = max(0, turn.input_tokens - cached - written)
    heard = min(fresh, turn.input_audio_tokens or 0)
    seen = min(fresh - heard, turn.input_image_tokens or 0)
    spoken = min(turn.output_tokens, turn.output_audio_tokens or 0)
    per_million = (
        (fresh - heard - seen) * price.input
        + heard * price.input_audio
        + seen * price.input_image
        + cached * price.cached
        + (written - written_for_12h) * price.cache_write
        + written_for_12h * price.cache_write * _CACHE_WRITE_12H_MULTIPLE
        + (turn.output_tokens - spoken) * price.output
        + spoken * price.output_audio
    )
    return round(per_million / 1e6, 10)


def multiple(turn: Turn, settings: Settings) -> float | None:
    """The price of a turn's tier as a multiple of Standard, if it is known."""
    tier = billed_tier(turn)
    if tier is None or turn.model is None:
        return None
    return ModelPrices(settings, turn.login, turn.model, turn.started_at).multiple(tier)


def settle(turn: Turn, settings: Settings) -> None:
    """Write a turn's cost into it, with the multiple that its tier contributed."""
    turn.cost_usd = cost(turn, settings)
    if turn.cost_usd is not None:
        turn.price_multiple = multiple(turn, settings)
