"""Which tier is asked for, and whether it can be sent."""

import time
from dataclasses import dataclass
from typing import Literal

from pitap.app import models
from pitap.app.prices.costs import ModelPrices
from pitap.app.session import Session
from pitap.app.tiers.names import WIRE_VALUES
from pitap.settings import Settings
from pitap.settings.tier import TIERS_BY_PRICE, Tier
from pitap.wire.hosts import API_HOST, LOGIN_NAMES, Login

Source = Literal["session", "project", "global"]

PAID: tuple[Tier, ...] = ("fast", "ultrafast")
_EU_HOST = f"eu.{API_HOST}"


@dataclass(frozen=True)
class Choice:
    """A tier, where it was chosen, and when that lapses."""

    tier: Tier
    source: Source
    until: float | None = None


@dataclass(frozen=True)
class Decision:
    """Whether the tier that is asked for goes out with a request."""

    requested: Tier
    # Why the tier is not sent, if it is not. No other tier takes its place.
    inactive: str | None = None

    @property
    def active(self) -> bool:
        return self.requested != "off" and self.inactive is None


def chosen_for(session: Session, now: float) -> Choice | None:
    """The tier that someone chose for this session or for an ancestor, unless it has lapsed."""
    for each in session.lineage():
        if each.tier and (each.tier_until is None or now < each.tier_until):
            return Choice(each.tier, "session", each.tier_until)
    return None


def choose(session: Session | None, project: Tier | None, own: Settings, now: float) -> Choice:
    """The session's choice, else its parent's, else the project's, else the user's own."""
    chosen = session and chosen_for(session, now)
    if chosen:
        return chosen
    choice = Choice(own.tier, "global")
    temporary = own.temporary
    if temporary.tier and temporary.until and now < temporary.until.timestamp():
        choice = Choice(temporary.tier, "global", temporary.until.timestamp())
    if project and TIERS_BY_PRICE.index(project) <= TIERS_BY_PRICE.index(choice.tier):
        return Choice(project, "project")
    return choice


def decide(
    tier: Tier, login: Login, host: str, model: str | None, settings: Settings, catalog: models.Catalog
) -> Decision:
    """Send a tier unless the model is known to lack it. `catalog` is the Codex account's, or empty."""
    if tier in ("off", "standard"):
        return Decision(tier)
    if tier == "flex" and login != "api_key":
        return Decision(tier, f"the {LOGIN_NAMES[login]} has no Flex; it needs an API key")
    if model is None:
        return Decision(tier, "the request names no model")
    override = models.override(settings, login, model)
    if override and override.tiers is not None:
        if tier not in override.tiers:
            return Decision(tier, f"your settings give {model} no {tier.title()}")
    elif login == "codex":
        return Decision(tier, _why_not_in_catalog(tier, model, catalog))
    elif tier == "fast" and host == _EU_HOST:
        return Decision(tier, "EU data residency has no Fast")
    elif tier == "ultrafast" and login == "chatgpt":
        return Decision(tier, f"the {LOGIN_NAMES[login]} is not known to have Ultrafast")
    if tier == "ultrafast" and login != "codex":
        return Decision(tier, _why_no_ultrafast_price(login, model, settings))
    return Decision(tier)


def _why_not_in_catalog(tier: Tier, model: str, catalog: models.Catalog) -> str | None:
    if model in catalog:
        if WIRE_VALUES[tier] in catalog[model].tiers:
            return None
        return f"this account's catalog has no {tier.title()} for {model}"
    # The backend does not reject an Ultrafast that the account lacks. It ignores it.
    if tier == "ultrafast":
        return f"this account is not known to have Ultrafast for {model}"
    return None


def _why_no_ultrafast_price(login: Login, model: str, settings: Settings) -> str | None:
    if ModelPrices(settings, login, model, time.time()).rates("ultrafast"):
        return None
    return f"its price on {model} is unknown; give one under `models` in your settings"


def wire_value(tier: Tier, login: Login) -> str | None:
    """A tier's `service_tier`. For a subscription, Standard is the absence of the field."""
    if tier == "standard" and login != "api_key":
        return None
    return WIRE_VALUES[tier]


def routing_hint(model: str, value: str | None) -> str:
    """The `x-codex-routing-hint` header."""
    if value is None:
        return f"model={model}"
    return f"model={model};tier={value}"
