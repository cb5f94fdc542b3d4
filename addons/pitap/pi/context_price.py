"""What it costs to send a session's context, with and without OpenAI's cache."""

import time
from dataclasses import dataclass

from pitap.app.prices.costs import ModelPrices
from pitap.app.session import Session
from pitap.app.tiers.tiering import Tiering
from pitap.pi.session import PiSession
from pitap.settings.tier import Tier


@dataclass(frozen=True)
class ContextPrice:
    """US dollars for the input of one turn, at API prices."""

    uncached: float
    cached: float


def next_tier(pi: PiSession, session: Session) -> Tier:
    """The tier at which pitap would send the session's next request."""
    decision = pi.hub.service(Tiering).for_session(session)
    if decision.active:
        return decision.requested
    return "standard"


def context_price(pi: PiSession, session: Session, tokens: int) -> ContextPrice | None:
    """The price of this much input with the session's login, model and tier, if it is known."""
    prices = ModelPrices(pi.settings, session.login, session.model or "", time.time())
    rates = prices.rates(next_tier(pi, session), tokens)
    if rates is None:
        return None
    return ContextPrice(uncached=tokens * rates.cache_write / 1e6, cached=tokens * rates.cached / 1e6)
