"""The sentences that tell the user what a tier costs."""

import time
from collections import defaultdict

from pitap.app.prices import lists
from pitap.app.prices.costs import USUAL_MULTIPLES, ModelPrices
from pitap.app.session import Session
from pitap.app.tiers.names import ALLOWANCE
from pitap.settings import Settings
from pitap.settings.tier import Tier

PRICED_TIERS: tuple[Tier, ...] = ("fast", "ultrafast", "flex")


def price_note(tier: Tier, settings: Settings, session: Session | None = None) -> str:
    """What a tier costs today, on the session's model if it has one. Empty for `off` and `standard`."""
    if tier not in PRICED_TIERS:
        return ""
    price = _on_sessions_model(tier, settings, session) or _on_any_model(tier, settings)
    if tier == "flex":
        return f"Flex costs {price}, and answers can take minutes."
    return f"{tier.title()} costs {price}, or {ALLOWANCE[tier]:g}x a subscription's allowance."


def _on_sessions_model(tier: Tier, settings: Settings, session: Session | None) -> str | None:
    if not (session and session.login and session.model):
        return None
    multiple = ModelPrices(settings, session.login, session.model, time.time()).multiple(tier)
    if multiple is None:
        return None
    return _price_on(multiple, session.model)


def _on_any_model(tier: Tier, settings: Settings) -> str:
    # Loading the price list would make `pitap fast` twice as slow.
    if tier in USUAL_MULTIPLES:
        return _price_on(USUAL_MULTIPLES[tier], "most models")
    own_models = [key.removeprefix("openai/") for key in settings.models]
    by_multiple: dict[float, list[str]] = defaultdict(list)
    for model in sorted({*lists.models_with(tier), *own_models}):
        multiple = ModelPrices(settings, "api_key", model, time.time()).multiple(tier)
        if multiple is not None:
            by_multiple[multiple].append(model)
    prices = [_price_on(multiple, " and ".join(names)) for multiple, names in sorted(by_multiple.items())]
    return ", ".join(prices) or "an unknown multiple of the API price"


def _price_on(multiple: float, models: str) -> str:
    return f"{multiple:.3g}x the API price on {models}"
