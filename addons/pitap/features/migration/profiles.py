"""pi-codex-minimal-tools' endpoint rules and model profiles, whose keys are not fixed."""

import json
from collections.abc import Mapping
from typing import Any

from pitap.features.migration.convert import (
    Convert,
    NotImportable,
    Rule,
    Values,
    no_counterpart,
    switch,
    text,
)

_OPENAI_PROVIDERS = ("openai", "openai-codex")
# The profile settings that change a request, which pitap does for those providers alone.
_ON_THE_WIRE = ("lite", "websocket", "prewarm", "hosted_search", "compaction")
_LONGEST_LINEAGE = 20
_ALLOWED = {
    "webSearch": ("web_search", ["hosted", "standalone"]),
    "imageGeneration": ("image_generation", ["standalone"]),
    "compaction": ("compaction", ["responses"]),
}


def endpoints(value: object) -> object:
    """Convert `endpoint_config` to `native.endpoints`."""
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise NotImportable("it should be a list of objects")
    return [
        {"provider": entry.get("provider"), "base_url": entry.get("baseUrl")}
        | {name: _allowed(entry[key], known) for key, (name, known) in _ALLOWED.items() if key in entry}
        for entry in value
    ]


def _allowed(listed: object, known: list[str]) -> object:
    """What an endpoint's list allows. As in the extension, an invalid list allows nothing."""
    if isinstance(listed, list) and all(each in known for each in listed):
        return listed
    return []


def extension_off(values: Values) -> str | None:
    if values.get("enabled") is False:
        return "the extension is switched off"
    return None


def _no_socket(values: Values) -> str | None:
    if values.get("websocketenabled") is False:
        return "webSocketEnabled is off"
    return extension_off(values)


def _one_of(yes: tuple[str, ...], no: tuple[str, ...]) -> Convert:
    def convert(value: object) -> bool:
        if value is False:
            return False
        name = text(value).lower()
        if name in no:
            return False
        if name not in yes:
            raise NotImportable(f"pitap knows {', '.join(yes + no)}")
        return True

    return convert


def _only_off(value: object) -> bool:
    if value is not False:
        raise NotImportable("the tool is on for every model, unless pitap's own setting turns it off")
    return False


_FIELDS = {
    "responses.mode": Rule("lite", _one_of(("lite",), ("standard",)), extension_off),
    "responses.transport": Rule(
        "websocket", _one_of(("auto", "websocket", "websocket-cached"), ("sse",)), _no_socket
    ),
    "responses.websocketPrewarm": Rule("prewarm", switch, _no_socket),
    "tools.applyPatch": Rule("apply_patch", _one_of(("custom", "function"), ()), extension_off),
    "tools.viewImage": Rule("view_image", switch, extension_off),
    "tools.webSearch": Rule("search", _only_off, extension_off),
    "tools.webSearch.implementation": Rule(
        "hosted_search", _one_of(("hosted",), ("standalone",)), extension_off
    ),
    "tools.imageGeneration": Rule("image", _only_off, extension_off),
    "compaction": Rule("compaction", _one_of(("responses",), ("pi",)), extension_off),
    "extends": no_counterpart(
        "its parent is not in this file, so pitap's defaults fill the gaps; `pitap config model` shows them"
    ),
    "fast": no_counterpart("the model catalog decides where Fast applies; the setting `models` overrides it"),
}


def by_model(content: object) -> tuple[object, Mapping[str, Rule]]:
    """models.json as a table by model, with rules for each of its models."""
    listed = content.get("models") if isinstance(content, dict) else None
    if not isinstance(listed, list):
        return content, {"models": no_counterpart("it should be a list")}
    written: dict[str, dict[str, Any]] = {}
    for profile in listed:
        if model := _model_id(profile):
            written.setdefault(model, profile)
    profiles: dict[str, object] = {}
    rules: dict[str, Rule] = {}
    for number, profile in enumerate(listed):
        model = _model_id(profile)
        if not model:
            profiles[f"models[{number}]"] = True
            rules[f"models[{number}]"] = no_counterpart("it needs an `id`")
        elif written[model].get("enabled") is False:
            profiles[model] = True
            rules[model] = no_counterpart("the profile is switched off")
        else:
            profiles[model] = _with_inherited(model, written)
            rules |= {f"{model}.{key}": _for_model(rule, model) for key, rule in _FIELDS.items()}
    return profiles, rules


def _with_inherited(model: str, written: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """A profile laid over its ancestors in the file. `extends` remains if one of them is not there."""
    profile = dict(written[model])
    for _ in range(_LONGEST_LINEAGE):
        parent = written.get(str(profile.get("extends", "")).strip().lower())
        if parent is None:
            break
        del profile["extends"]
        profile = _laid_over(parent, profile, depth=2)
    return {key: part for key, part in profile.items() if key not in ("id", "enabled")}


def _laid_over(parent: dict[str, Any], child: dict[str, Any], depth: int) -> dict[str, Any]:
    """The child's values over the parent's, with tables merged to this depth."""
    merged = parent | child
    for key in parent.keys() & child.keys():
        if depth and isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = _laid_over(parent[key], child[key], depth - 1)
    return merged


def _for_model(rule: Rule, model: str) -> Rule:
    """A rule of `_FIELDS`, as it applies in one model's profile."""
    if not rule.target:
        return rule
    provider, slash, _ = model.partition("/")
    if slash and provider not in _OPENAI_PROVIDERS and rule.target in _ON_THE_WIRE:
        return no_counterpart("pitap does this only for the providers openai and openai-codex")
    return Rule(profile_setting(model, rule.target), rule.convert, rule.ignored_because)


def _model_id(profile: object) -> str:
    """A profile's `id` in lower case. Empty if it has no usable one."""
    if not isinstance(profile, dict):
        return ""
    model = profile.get("id")
    if not isinstance(model, str) or not model.isprintable():
        return ""
    return model.strip().lower()


def profile_setting(model: str, name: str) -> str:
    """The dotted name of one setting in a model's profile."""
    return f"native.profiles.{json.dumps(model, ensure_ascii=False)}.{name}"
