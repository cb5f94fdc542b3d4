"""Where each extension keeps its settings, and what each of them is in pitap."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from pitap.features.migration import profiles
from pitap.features.migration.convert import (
    Instead,
    NotImportable,
    Rule,
    Values,
    choice,
    either,
    milliseconds,
    no_counterpart,
    number,
    switch,
    text,
)


class Default(NamedTuple):
    """Something that an extension does without being told to, and that its users would miss."""

    key: str
    setting: str
    value: object


@dataclass(frozen=True)
class Source:
    """One file of one extension, and the rules for its keys."""

    extension: str
    # Below pi's agent folder.
    file: str
    rules: Mapping[str, Rule] = field(repr=False)
    # The extension's own key, in a file that it shares with others.
    namespace: str | None = None
    # Whether a project may have the file too, below `.pi`.
    per_project: bool = False
    # For a file whose keys are not fixed: gives its content as tables, and the rules for those.
    unfold: Callable[[object], tuple[object, Mapping[str, Rule]]] | None = None
    # Given the values in the user's file, the defaults to take where that file says nothing else.
    defaults: Callable[[Values], list[Default]] = lambda values: []


def _stored_tier(*outranked_by: str) -> Callable[[Values], str | None]:
    def ignored_because(values: Values) -> str | None:
        if values.get("persiststate") is False:
            return "persistState is off, so the tier did not outlive a session"
        return next((f"{key} overrides it" for key in outranked_by if key.lower() in values), None)

    return ignored_because


def _image_model(value: object) -> str:
    model = text(value).rpartition("/")[2].lower()
    if model == "gpt-image-2.5":
        raise NotImportable(
            "OpenAI lists no such model; gpt-image-2.5-flare and gpt-image-2.5-sunburst exist"
        )
    return model


def _live_search(values: Values) -> list[Default]:
    if values.get("websearch.enabled") is False:
        return []
    return [
        Default("websearch", "search.mode", "live"),
        Default("websearch.model", "search.model", "gpt-5.6-luna"),
        Default("websearch.reasoningEffort", "search.effort", "max"),
        Default("websearch.maxOutputTokens", "search.max_output_tokens", 4096),
    ]


def _poll_minutes(value: object) -> object:
    seconds = number(0, 60, times=60)(value)
    if not seconds:
        return Instead("usage.poll", False)
    return seconds


def _no_poll_interval(values: Values) -> str | None:
    with suppress(NotImportable):
        if isinstance(_poll_minutes(values.get("usagepollinterval")), Instead):
            return "a usagePollInterval of 0 turns polling off"
    return None


def _shortcut_keys(value: object) -> object:
    if value is False:
        return []
    if not isinstance(value, list):
        value = [value]
    keys = [text(key).lower() for key in value]
    return [key for key in keys if key not in ("ctrl+m", "enter", "return")]


_FAST = either("fast", "off")
_ULTRAFAST = NotImportable("it costs six times Standard or more; choose it with `pitap tier ultrafast`")

_BETTER_OPENAI = {
    "serviceTier": Rule("tier", choice(ultrafast=_ULTRAFAST), _stored_tier()),
    "desiredActive": Rule("tier", _FAST, _stored_tier("serviceTier")),
    "active": Rule("tier", _FAST, _stored_tier("serviceTier", "desiredActive")),
    "persistState": Rule("pi.persist_tier", switch),
    "notifyOnModelSwitch": Rule("pi.notify_on_model_switch", switch),
    "supportedModels": no_counterpart(
        "the model catalog decides where Fast applies; the setting `models` overrides it"
    ),
    "decisions.enabled": Rule("decide.enabled", switch),
    "decisions.model": Rule("decide.model", text),
    "decisions.timeoutMs": Rule("decide.timeout", milliseconds(1000, 60_000)),
    "usage.enabled": Rule("usage.poll", switch),
    "usage.refreshIntervalMs": Rule("usage.poll_seconds", milliseconds(15_000, 600_000)),
    "usage.showOnlyOnSubscriptionModels": Rule("usage.with_any_model", either(False, True)),
    "usage.showResetTimes": Rule("usage.reset_times", switch),
    "usage.showBankedResets": no_counterpart("`pitap resets` and /openai-resets list them"),
    "usage.autoRedeemBankedResets": Rule("resets.auto_redeem", either("always", "off")),
    "footer.mode": Rule("footer.mode", choice(replace="full")),
    "image.enabled": Rule("image.enabled", switch),
    "image.defaultModel": Rule("image.model", _image_model),
    "image.defaultSave": Rule("image.save", choice()),
    "image.outputFormat": Rule("image.format", choice()),
    "image.timeoutMs": Rule("image.timeout", milliseconds(30_000, 300_000)),
    "websearch.enabled": Rule("search.enabled", switch),
    "websearch.model": Rule("search.model", text),
    "websearch.reasoningEffort": Rule("search.effort", choice()),
    "websearch.responseLength": Rule("search.response_length", choice()),
    "websearch.maxOutputTokens": Rule("search.max_output_tokens", number(256, 100_000)),
    "websearch.timeoutMs": Rule("search.timeout", milliseconds(5000, 120_000)),
    "live.enabled": Rule("voice.enabled", switch),
    "live.voice": Rule("voice.voice", choice()),
    "pets.enabled": Rule("pets.enabled", switch),
    "pets.slug": Rule("pets.slug", text),
    "pets.placement": Rule("pets.placement", choice()),
    "pets.state": Rule("pets.state", choice()),
    "pets.thinkingState": Rule("pets.thinking_state", choice()),
    "pets.toolState": Rule("pets.tool_state", choice()),
    "pets.failedToolState": Rule("pets.failed_tool_state", choice()),
    "pets.idleEmotes": Rule("pets.idle_emotes", switch),
    "pets.idleEmoteIntervalMs": Rule("pets.idle_emote_interval", milliseconds(5000, 300_000)),
    "pets.sizeCells": Rule("pets.size", number(4, 16)),
}

_CODEX_API = {
    "fastMode": Rule("tier", _FAST),
    "responseVerbosity": Rule("verbosity", choice(auto="default")),
    "searchEnabled": Rule("search.enabled", switch),
    "imageEnabled": Rule("image.enabled", switch),
    "askEnabled": Rule("ask.enabled", switch),
    "allowOtherProviders": Rule("tools.other_providers", switch),
    "searchMode": Rule("search.mode", choice()),
    "searchContextSize": Rule("search.context_size", choice()),
    "imageModel": Rule("image.model", _image_model),
    "imageQuality": Rule("image.quality", choice()),
    "usageStatus": Rule("usage.poll", switch, _no_poll_interval),
    "usagePollInterval": Rule("usage.poll_seconds", _poll_minutes),
}

_MINIMAL_TOOLS = {
    "fastMode": Rule("tier", _FAST, profiles.extension_off),
    "codexRequestExtensions": Rule("native.enabled", switch, profiles.extension_off),
    "endpoint_config": Rule("native.endpoints", profiles.endpoints),
    "webSocketEnabled": Rule("native.websocket", switch, profiles.extension_off),
    "imageGeneration": Rule("image.enabled", switch, profiles.extension_off),
    "imageModel": Rule("image.model", _image_model, profiles.extension_off),
    "imageOutputDir": no_counterpart(
        "to keep that folder, set image.save to `custom` and image.save_dir to it"
    ),
    "directImageApiFallback": no_counterpart("pitap never moves a request to another login"),
    "viewImageWorkspaceOnly": no_counterpart("view_image always stays in the workspace"),
    **dict.fromkeys(["enabled", "autoEnable"], no_counterpart("each feature has its own switch in pitap")),
    **dict.fromkeys(
        ["glyphStyle", "deferApplyPatchRendering"], no_counterpart("pitap has one way of drawing")
    ),
}

_TPS = {
    "enabled": Rule("footer.tps.enabled", switch),
    "statusBar": Rule("footer.tps.bar", switch),
    "workingLine": Rule("footer.tps.line", switch),
    "showTTFT": Rule("footer.tps.ttft", switch),
    "refreshMs": Rule("footer.tps.refresh_ms", number(100, 2000)),
}

# Where two disagree, the earlier one counts.
SOURCES = (
    Source(
        "pi-better-openai",
        "extensions/pi-better-openai.json",
        _BETTER_OPENAI,
        per_project=True,
        defaults=_live_search,
    ),
    Source("pi-codex-api", "99extensions.json", _CODEX_API, "codex-api"),
    Source(
        "pi-voice", "voice.json", {"muteKey": Rule("voice.key", text), "voice": Rule("voice.voice", choice())}
    ),
    Source("pi-codex-minimal-tools", "extensions/pi-codex-minimal-tools/config.json", _MINIMAL_TOOLS),
    Source(
        "pi-codex-minimal-tools",
        "extensions/pi-codex-minimal-tools/models.json",
        {},
        unfold=profiles.by_model,
    ),
    Source("pi-widgets", "settings.json", {"enabled": Rule("tier", _FAST)}, "pi-gpt-fast-mode"),
    Source("pi-widgets", "settings.json", _TPS, "pi-tps-status"),
    Source("pi-widgets", "keybindings.json", {"": Rule("pi.fast_keys", _shortcut_keys)}, "pi-gpt-fast-mode"),
)

# What to say when a setting moves to a value that may cost more. A profile's settings go by their last part.
COSTS = {
    "tier": "Fast costs 2 to 2.5 times Standard, on every model and login that has it, in Codex CLI too.",
    "verbosity": "Longer answers use more output tokens.",
    "tools.other_providers": "Models of other providers can then spend your ChatGPT allowance.",
    "ask.enabled": "Models can then send questions of their own, which use your ChatGPT allowance.",
    "decide.enabled": "Models can then ask for decisions, which are billed to an API key.",
    "hosted_search": "With an API key, OpenAI bills each hosted search.",
    "compaction": "Each compaction then makes a second request.",
    "image.model": "Another image model may use more of your allowance.",
    "image.quality": "Higher quality may use more of your allowance.",
    **dict.fromkeys(
        ["search.effort", "search.context_size", "search.response_length", "search.max_output_tokens"],
        "Searches may use more tokens.",
    ),
}
