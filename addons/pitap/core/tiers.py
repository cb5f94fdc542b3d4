"""Which tier is asked for, and whether it can be sent."""

from dataclasses import dataclass
from typing import Literal

from pitap.core import models
from pitap.core.session import Session
from pitap.core.settings import Settings
from pitap.core.settings.tier import TIERS_BY_PRICE, Tier
from pitap.core.tier_names import WIRE_VALUES
from pitap.core.wire import LOGIN_NAMES, Login

PAID: tuple[Tier, ...] = ("fast", "ultrafast")
PRICE_NOTES: dict[Tier, str] = {
    "fast": "Fast costs 2x the API price (2.5x for gpt-5.5), or 2.5x a subscription's allowance.",
    "ultrafast": "Ultrafast costs 6x the API price, or 8x a subscription's allowance.",
    "flex": "Flex costs half the API price, and answers can take minutes.",
}


@dataclass(frozen=True)
class Choice:
    tier: Tier
    source: Literal["session", "project", "global"]
    until: float | None = None


@dataclass(frozen=True)
class Decision:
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
    if session and (chosen := chosen_for(session, now)):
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
    """`catalog` is the live one of the Codex account, or empty."""
    if tier in ("off", "standard"):
        return Decision(tier)
    if tier == "flex" and login != "api_key":
        return Decision(tier, f"the {LOGIN_NAMES[login]} has no Flex; it needs an API key")
    if model is None:
        return Decision(tier, "the request names no model")
    name = tier.title()
    override = models.override(settings, login, model)
    if override and override.tiers is not None:
        return Decision(tier, None if tier in override.tiers else f"your settings give {model} no {name}")
    if login == "codex" and model in catalog:
        listed = WIRE_VALUES[tier] in catalog[model].tiers
        return Decision(tier, None if listed else f"this account's catalog has no {name} for {model}")
    if _bundled(tier, login, host, models.family(model)):
        return Decision(tier)
    return Decision(tier, f"{model} is not known to have {name} with the {LOGIN_NAMES[login]} on {host}")


def _bundled(tier: Tier, login: Login, host: str, model: str) -> bool:
    if tier == "flex":
        return model in models.API_FLEX
    if tier == "ultrafast":
        return login == "api_key" and host in models.API_ULTRAFAST_HOSTS.get(model, ())
    return (login != "codex" and model in models.API_FAST) or (
        login != "api_key" and model in models.CODEX_FAST
    )


def wire_value(tier: Tier, login: Login) -> str | None:
    """For a subscription, Standard is the absence of the field."""
    return None if tier == "standard" and login != "api_key" else WIRE_VALUES[tier]


def routing_hint(model: str, value: str | None) -> str:
    """The `x-codex-routing-hint` header."""
    return f"model={model};tier={value}" if value else f"model={model}"
