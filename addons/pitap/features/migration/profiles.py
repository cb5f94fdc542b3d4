"""pi-codex-minimal-tools' endpoint rules and model profiles, whose keys are not fixed."""

import json
from collections.abc import Mapping

from pitap.features.migration.convert import (
    Convert,
    NotImportable,
    Rule,
    Values,
    no_counterpart,
    switch,
    text,
)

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
    "extends": no_counterpart("pitap's profiles do not inherit; a name with `*` covers several models"),
    "fast": no_counterpart("the model catalog decides where Fast applies; the setting `models` overrides it"),
}


def by_model(content: object) -> tuple[object, Mapping[str, Rule]]:
    """models.json as a table by model, with rules for each of its models."""
    listed = content.get("models") if isinstance(content, dict) else None
    if not isinstance(listed, list):
        return content, {"models": no_counterpart("it should be a list")}
    profiles: dict[str, object] = {}
    rules: dict[str, Rule] = {}
    for number, profile in enumerate(listed):
        model = _model_id(profile)
        if not model:
            profiles[f"models[{number}]"] = True
            rules[f"models[{number}]"] = no_counterpart("it needs an `id`")
        elif profile.get("enabled") is False:
            profiles[model] = True
            rules[model] = no_counterpart("the profile is switched off")
        elif model not in profiles:
            profiles[model] = {key: part for key, part in profile.items() if key not in ("id", "enabled")}
            for key, rule in _FIELDS.items():
                target = rule.target and profile_setting(model, rule.target)
                rules[f"{model}.{key}"] = Rule(target, rule.convert, rule.ignored_because)
    return profiles, rules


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
