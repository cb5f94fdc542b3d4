"""The Codex login's live model catalog, cut down to what pitap uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pitap.app.models import Capabilities, Catalog, takes_verbosity
from pitap.util.fields import flag, name, number, objects


@dataclass(frozen=True)
class Model:
    """One entry of the catalog."""

    slug: str
    # Wire values. None when the entry does not say.
    tiers: tuple[str, ...] | None
    verbosity: bool | None
    # Whether OpenAI's own model picker shows it, and where: the lowest comes first.
    listed: bool
    priority: float | None
    efforts: tuple[str, ...]
    responses_lite: bool | None


@dataclass(frozen=True)
class LiveCatalog:
    """An account's models, as they were when they were fetched."""

    fetched_at: float
    client_version: str
    models: tuple[Model, ...]

    @property
    def default_model(self) -> str | None:
        listed = [model for model in self.models if model.listed]
        ranked = sorted(listed, key=lambda model: (model.priority is None, model.priority or 0))
        if not ranked:
            return None
        return ranked[0].slug

    def capabilities(self) -> Catalog:
        """What each model takes. One whose tiers are not stated is left out, as if the catalog lacked it."""
        found = {}
        for model in self.models:
            if model.tiers is None:
                continue
            verbosity = model.verbosity
            if verbosity is None:
                verbosity = takes_verbosity(model.slug)
            found[model.slug] = Capabilities(frozenset(model.tiers), verbosity)
        return found


def parse(document: Mapping[str, Any]) -> tuple[Model, ...]:
    """The models in the service's answer. An entry without a usable name is left out."""
    found = []
    for entry in objects(document.get("models")):
        slug = name(entry.get("slug"))
        if not slug:
            continue
        model = Model(
            slug=slug,
            tiers=_tiers(entry),
            verbosity=flag(entry.get("support_verbosity")),
            listed=entry.get("visibility") == "list",
            priority=number(entry.get("priority")),
            efforts=_names(entry.get("supported_reasoning_levels"), "effort"),
            responses_lite=flag(entry.get("use_responses_lite")),
        )
        found.append(model)
    return tuple(found)


def _tiers(entry: Mapping[str, Any]) -> tuple[str, ...] | None:
    if isinstance(entry.get("service_tiers"), list):
        return _names(entry["service_tiers"], "id")
    speeds = entry.get("additional_speed_tiers")
    if isinstance(speeds, list) and "fast" in speeds:
        return ("priority",)
    return None


def _names(items: object, key: str) -> tuple[str, ...]:
    names = (name(item.get(key)) for item in objects(items))
    return tuple(filter(None, names))
