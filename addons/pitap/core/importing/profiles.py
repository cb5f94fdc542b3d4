"""pi-codex-minimal-tools' endpoint rules and model profiles, whose keys are not fixed."""

import json
from collections.abc import Mapping

from pitap.core.importing.convert import Convert, Leave, Rule, Values, left, switch, text

_ALLOWED = {
    "webSearch": ("web_search", ["hosted", "standalone"]),
    "imageGeneration": ("image_generation", ["standalone"]),
    "compaction": ("compaction", ["responses"]),
}


def endpoints(value: object) -> object:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise Leave("it should be a list of objects")
    return [
        {"provider": entry.get("provider"), "base_url": entry.get("baseUrl")}
        | {name: _allowed(entry[key], known) for key, (name, known) in _ALLOWED.items() if key in entry}
        for entry in value
    ]


def _allowed(listed: object, known: list[str]) -> object:
    """As in the extension, an invalid list denies."""
    return listed if isinstance(listed, list) and all(each in known for each in listed) else []


def extension_off(values: Values) -> str | None:
    return "the extension is switched off" if values.get("enabled") is False else None


def _no_socket(values: Values) -> str | None:
    return "webSocketEnabled is off" if values.get("websocketenabled") is False else extension_off(values)


def _one_of(yes: tuple[str, ...], no: tuple[str, ...]) -> Convert:
    def convert(value: object) -> bool:
        if value is False or (name := text(value).lower()) in no:
            return False
        if name not in yes:
            raise Leave(f"pitap knows {', '.join(yes + no)}")
        return True

    return convert


def _only_off(value: object) -> bool:
    if value is not False:
        raise Leave("the tool is on for every model, unless pitap's own setting turns it off")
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
    "extends": left("pitap's profiles do not inherit; a name with `*` covers several models"),
    "fast": left("the model catalog decides where Fast applies; the setting `models` overrides it"),
}


def by_model(content: object) -> tuple[object, Mapping[str, Rule]]:
    """models.json as a table by model, with rules for each of its models."""
    listed = content.get("models") if isinstance(content, dict) else None
    if not isinstance(listed, list):
        return content, {"models": left("it should be a list")}
    profiles: dict[str, object] = {}
    rules: dict[str, Rule] = {}
    for number, profile in enumerate(listed):
        model = profile.get("id") if isinstance(profile, dict) else None
        if not isinstance(model, str) or not model.isprintable() or not (model := model.strip().lower()):
            profiles[f"models[{number}]"], rules[f"models[{number}]"] = True, left("it needs an `id`")
        elif profile.get("enabled") is False:
            profiles[model], rules[model] = True, left("the profile is switched off")
        elif model not in profiles:
            profiles[model] = {key: part for key, part in profile.items() if key not in ("id", "enabled")}
            for key, rule in _FIELDS.items():
                target = rule.target and profile_setting(model, rule.target)
                rules[f"{model}.{key}"] = Rule(target, rule.convert, rule.moot)
    return profiles, rules


def profile_setting(model: str, name: str) -> str:
    return f"native.profiles.{json.dumps(model, ensure_ascii=False)}.{name}"
