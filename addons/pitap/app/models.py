"""Models' names, and what the user's settings or an account's catalog say of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pitap.wire.hosts import Login, provider_of

# Reports name models without loading the settings.
if TYPE_CHECKING:
    from pitap.settings import Settings
    from pitap.settings.tier import ModelOverride


@dataclass(frozen=True)
class Capabilities:
    """A model's entry in an account's live catalog."""

    # Wire values, such as `priority`.
    tiers: frozenset[str]
    verbosity: bool


Catalog = Mapping[str, Capabilities]


def family(model: str) -> str:
    """The name under which a dated snapshot or an alias is listed."""
    name = re.sub(r"-\d{4}-\d\d-\d\d$", "", model)
    if name == "gpt-5.6":
        return "gpt-5.6-sol"
    return name


def override(settings: Settings, login: Login | None, model: str) -> ModelOverride | None:
    """The most specific entry for a model under `models` in the settings."""
    names = [model, family(model)]
    if login:
        names = [f"{provider_of(login)}/{name}" for name in names] + names
    for name in names:
        if name in settings.models:
            return settings.models[name]
    return None


def takes_verbosity(model: str) -> bool:
    return re.match(r"gpt-([5-9]|daybreak)", model) is not None and not re.search("codex|chat", model)
