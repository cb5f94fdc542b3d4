"""Moves one session to the API key at a limit, and offers the way back once the limit has lifted."""

import asyncio
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import msgspec

from pitap.app.tiers.names import tier_name
from pitap.features.budget.gate import Budget, origin_of
from pitap.features.limit.causes import Causes
from pitap.features.limit.model import Limit
from pitap.features.limit.waiting import Waiting
from pitap.pi.context_price import ContextPrice, context_price, next_tier
from pitap.pi.session import PiSession
from pitap.settings.tier import Tier
from pitap.util.errors import PitapError
from pitap.util.text import format_count, format_dollars
from pitap.wire.hosts import API_HOST

# The kind of entry in pi's session file that holds the limit which the session left, or null.
_ENTRY = "left-at-limit"
_CHECK_SECONDS = 2


class _Route(msgspec.Struct, rename="camel"):
    """A provider through which pi can reach a model."""

    provider: str
    base_url: str = ""
    oauth: bool = False


@dataclass(frozen=True)
class Offer:
    """Going on with the same model on the API key."""

    provider: str
    model: str
    tier: Tier
    # The size of the context, and its price, where they are known.
    tokens: int | None
    price: ContextPrice | None

    @property
    def label(self) -> str:
        if self.price is None:
            return "Go on with the API key (billed by the token)"
        return f"Go on with the API key (about {format_dollars(self.price.uncached)} for the next turn)"

    @property
    def question(self) -> str:
        lines = [f"The API key is billed for every turn of {self.model}, at the {tier_name(self.tier)} tier."]
        if self.price is None:
            lines.append(
                "The cache is lost, so the next turn pays for the whole context. Its price is unknown."
            )
        else:
            lines.append(
                f"The cache is lost: the next turn sends about {format_count(self.tokens)} tokens for "
                f"{format_dollars(self.price.uncached)}, and later ones for "
                f"{format_dollars(self.price.cached)}, plus what they add."
            )
        lines.append("Use the API key in this session?")
        return "\n".join(lines)


async def find_offer(pi: PiSession) -> Offer | None:
    """The offer, if pi has an API key for the session's model and the budget would let it be used."""
    model = pi.facts.model
    if pi.session.login == "api_key" or model is None:
        return None
    routes = msgspec.convert(await pi.link.ask("routes_to", model), list[_Route])
    keyed = [route for route in routes if not route.oauth and urlsplit(route.base_url).hostname == API_HOST]
    if not keyed:
        return None
    origin = origin_of(pi.session, "api_key")
    budget = pi.hub.service(Budget)
    await budget.prepare(origin)
    if not budget.allows(origin):
        return None

    on_key = replace(pi.session, host=API_HOST, login="api_key")
    tokens = _context_tokens(pi)
    price = None
    if tokens:
        price = context_price(pi, on_key, tokens)
    return Offer(keyed[0].provider, model, next_tier(pi, on_key), tokens, price)


def _context_tokens(pi: PiSession) -> int | None:
    context = pi.facts.context
    if context is None or context.percent is None:
        return None
    return round(context.context_window * context.percent / 100)


async def switch(pi: PiSession, offer: Offer, limit: Limit) -> None:
    """Select the API key's model in this session. pi's default model stays as it is."""
    await _use_model(pi, offer.provider, offer.model)
    if limit.can_be_awaited:
        pi.store(_ENTRY, limit)
        pi.spawn(_offer_way_back(pi, limit))


async def resume_watch(pi: PiSession) -> None:
    """Go on watching for a session that took the API key under an earlier daemon, or an earlier pi."""
    if not pi.tui or pi.session.login != "api_key":
        return
    stored = await pi.stored(_ENTRY)
    if not stored or stored[-1] is None:
        return
    try:
        limit = msgspec.convert(stored[-1], Limit)
    except msgspec.ValidationError:
        return
    await _offer_way_back(pi, limit)


async def _offer_way_back(pi: PiSession, limit: Limit) -> None:
    causes = pi.hub.service(Causes)
    while pi.session.login == "api_key":
        await causes.look(pi, limit)
        # A dialog takes the keyboard, so it waits for an empty editor.
        if causes.has_lifted(pi, limit) and not await pi.ask("ctx.ui.getEditorText"):
            await _ask_to_go_back(pi, limit)
            break
        await asyncio.sleep(_CHECK_SECONDS)
    pi.store(_ENTRY, None)


async def _ask_to_go_back(pi: PiSession, limit: Limit) -> None:
    news = "The limit has lifted, and this session is still billed to the API key."
    pi.hub.service(Waiting).alert("limit_lifted", news, pi, limit)
    if await pi.confirm(f"{news}\nGo back to {limit.provider}/{limit.model}? Its cache starts empty."):
        await _use_model(pi, limit.provider, limit.model)
        pi.notify("This session is back on the subscription.")
    else:
        pi.notify("This session stays on the API key. /model changes that.")


async def _use_model(pi: PiSession, provider: str | None, model: str | None) -> None:
    if not await pi.link.ask("use_model", provider, model):
        raise PitapError(f"pi could not select {provider}/{model}. Choose a model with /model.")
