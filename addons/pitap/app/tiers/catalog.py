"""The Codex login's live model catalog, cut down to what pitap uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pitap.app.models import Capabilities, Catalog, takes_verbosity
from pitap.util.fields import flag, name, number, objects


@dataclass(frozen=True)
class Model:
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
    return tuple(
        Model(
            slug,
            _tiers(entry),
            flag(entry.get("support_verbosity")),
            entry.get("visibility") == "list",
            number(entry.get("priority")),
            _names(entry.get("supported_reasoning_levels"), "effort"),
            flag(entry.get("use_responses_lite")),
        )
        for entry in objects(document.get("models"))
        if (slug := name(entry.get("slug")))
    )


def _tiers(entry: Mapping[str, Any]) -> tuple[str, ...] | None:
    if isinstance(entry.get("service_tiers"), list):
        return _names(entry["service_tiers"], "id")
    speeds = entry.get("additional_speed_tiers")
    if isinstance(speeds, list) and "fast" in speeds:
        return ("priority",)
    return None


def _names(items: object, key: str) -> tuple[str, ...]:
    return tuple(found for item in objects(items) if (found := name(item.get(key))))
