"""Which features and tools apply to a model, and why."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from pitap.app.models import family
from pitap.settings.native import NativeSettings
from pitap.wire.hosts import CODEX_HOST, Login, provider_of

# The features that change what a request says, whichever way it travels.
EDITS = ("hosted_search", "compaction", "lite")
WIRE_FEATURES = ("websocket", "prewarm", "preload", *EDITS)
_NEEDS = {"prewarm": "websocket", "preload": "prewarm"}
LITE_CONFLICT = "Lite allows no hosted tools, and hosted_search is on"
# A profile's key for each tool that it can switch.
TOOLS = {
    "apply_patch": "apply_patch",
    "view_image": "view_image",
    "search": "openai_websearch",
    "image": "openai_image",
}
# The list of an endpoint's rule that governs a feature, and the feature's name in it.
_LISTED_AS = {
    "hosted_search": ("web_search", "hosted"),
    "search": ("web_search", "standalone"),
    "image": ("image_generation", "standalone"),
    "compaction": ("compaction", "responses"),
}
# The models that Codex's catalog marks as Lite.
_TAKES_LITE = re.compile(r"gpt-(5\.[6-9]|[6-9]|daybreak)")


@dataclass(frozen=True)
class Target:
    """A model, and how pi reaches it. The login is None for a provider other than OpenAI."""

    provider: str
    model: str
    base_url: str = ""
    login: Login | None = None

    @classmethod
    def at(cls, host: str, login: Login, model: str) -> Target:
        path = "backend-api" if host == CODEX_HOST else "v1"
        return cls(provider_of(login), model, f"https://{host}/{path}", login)

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


class Verdict(NamedTuple):
    """Whether a feature is on for a model, and what decided that."""

    on: bool
    why: str


def in_use(settings: NativeSettings) -> bool:
    """Whether any model can have a wire feature."""
    if not settings.enabled:
        return False
    return any(
        getattr(one, name) for one in (settings, *settings.profiles.values()) for name in WIRE_FEATURES
    )


def wire(settings: NativeSettings, target: Target, rejected: Mapping[str, str]) -> dict[str, Verdict]:
    """Every wire feature's verdict. `rejected` has the reasons of those that the service turned down."""
    verdicts: dict[str, Verdict] = {}
    for feature in WIRE_FEATURES:
        verdict = _from_profile(settings, target, feature) or _general(settings, target, feature)
        if verdict.on:
            obstacle = _obstacle(settings, target, feature, verdicts) or rejected.get(feature)
            if obstacle:
                verdict = Verdict(False, obstacle)
        verdicts[feature] = verdict
    return verdicts


def tool(settings: NativeSettings, target: Target, key: str) -> Verdict | None:
    """What the endpoint rules and profiles say of a tool. None leaves it to the tool's own setting."""
    denial = _denial(settings, target, key)
    if denial:
        return Verdict(False, denial)
    verdict = _from_profile(settings, target, key)
    # These two spend, so a profile does not override a project that has switched them off.
    if verdict and verdict.on and key in ("search", "image"):
        return None
    return verdict


def _from_profile(settings: NativeSettings, target: Target, feature: str) -> Verdict | None:
    for name in _matching(tuple(settings.profiles), target.provider, target.model):
        on = getattr(settings.profiles[name], feature)
        if on is not None:
            return Verdict(on, f"the profile {name}")
    return None


@functools.lru_cache(64)
def _matching(names: tuple[str, ...], provider: str, model: str) -> list[str]:
    """The profiles for a model, the most specific first."""
    ranked = []
    for name in names:
        pattern = name.strip().lower()
        for closeness, candidate in enumerate((model.lower(), family(model.lower()))):
            subject = f"{provider.lower()}/{candidate}" if "/" in pattern else candidate
            if fnmatchcase(subject, pattern):
                model_part = pattern.partition("/")[2] or pattern
                literal = len(model_part.replace("*", ""))
                ranked.append(("*" in model_part, closeness, -literal, -len(pattern), name))
                break
    return [rank[-1] for rank in sorted(ranked)]


def _general(settings: NativeSettings, target: Target, feature: str) -> Verdict:
    """The verdict of the settings for all models."""
    on = getattr(settings, feature)
    if on and feature == "lite" and not _TAKES_LITE.match(target.model):
        return Verdict(False, "Lite is for GPT-5.6 and later, unless a profile asks for it")
    if feature in settings.model_fields_set:
        return Verdict(on, f"native.{feature}")
    return Verdict(on, "the default")


def _obstacle(
    settings: NativeSettings, target: Target, feature: str, earlier: Mapping[str, Verdict]
) -> str | None:
    """Why a feature that is asked for cannot apply, if it cannot."""
    if not settings.enabled:
        return "native.enabled is false"
    if target.login is None:
        return "the model is not one of OpenAI's"
    if feature in _NEEDS and not earlier[_NEEDS[feature]].on:
        return f"it needs {_NEEDS[feature]}"
    if feature == "lite" and earlier["hosted_search"].on:
        return LITE_CONFLICT
    return _denial(settings, target, feature)


def _denial(settings: NativeSettings, target: Target, feature: str) -> str | None:
    """Why `native.endpoints` forbids a feature, if it does."""
    if feature not in _LISTED_AS:
        return None
    key, value = _LISTED_AS[feature]
    endpoint = (target.provider.lower(), target.base_url.rstrip("/"))
    rule = next((one for one in settings.endpoints if (one.provider.lower(), one.base_url) == endpoint), None)
    allowed = getattr(rule, key, None)
    if allowed is None or value in allowed:
        return None
    return f"native.endpoints leaves {value} out of {key} for {endpoint[1]}"
