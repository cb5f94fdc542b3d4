"""What pitap knows of models without asking: their tiers and their prices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pitap.core.wire import API_HOST, Login, provider_of

# Reports name models without loading the settings.
if TYPE_CHECKING:
    from pitap.core.settings import Settings
    from pitap.core.settings.tier import ModelOverride


@dataclass(frozen=True)
class Capabilities:
    """A model's entry in an account's live catalog."""

    # Wire values, such as `priority`.
    tiers: frozenset[str]
    verbosity: bool


Catalog = Mapping[str, Capabilities]

_RECENT = "gpt-6-astra gpt-6.1-sol gpt-6-sol gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.5"
_OLDER = "gpt-5.4 gpt-5.4-mini gpt-5.2 gpt-5.1 gpt-5 gpt-5-mini o3 o4-mini"
CODEX_FAST = frozenset(f"{_RECENT} gpt-6.3-astra gpt-6.2-astra gpt-6.2-sol gpt-6.1-terra".split())
API_FAST = frozenset(
    f"{_RECENT} {_OLDER} gpt-6.2-sol gpt-4.1 gpt-4.1-mini gpt-4.1-nano gpt-4o gpt-4o-mini".split()
)
API_FLEX = frozenset(f"{_RECENT} {_OLDER} gpt-5.5-pro gpt-5.4-pro gpt-5.4-nano gpt-5-nano".split())
API_ULTRAFAST_HOSTS = {
    "gpt-6.2-sol": (API_HOST, f"us.{API_HOST}"),
    "gpt-6-astra": (API_HOST, f"us.{API_HOST}"),
    "gpt-6.1-sol": (API_HOST, f"us.{API_HOST}", f"eu.{API_HOST}"),
}


def family(model: str) -> str:
    """The name under which a dated snapshot or an alias is listed."""
    name = re.sub(r"-\d{4}-\d\d-\d\d$", "", model)
    return "gpt-5.6-sol" if name == "gpt-5.6" else name


def override(settings: Settings, login: Login | None, model: str) -> ModelOverride | None:
    names = [model, family(model)]
    if login:
        names = [f"{provider_of(login)}/{name}" for name in names] + names
    return next((settings.models[name] for name in names if name in settings.models), None)


def takes_verbosity(model: str) -> bool:
    return re.match(r"gpt-([5-9]|daybreak)", model) is not None and not re.search("codex|chat", model)
