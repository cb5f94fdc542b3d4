"""Settings for what pitap does inside pi."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from pitap.settings.base import ANY, ONLY_OFF, Section, setting

_MODIFIERS = {"ctrl", "alt", "super", "shift"}
_KEY = re.compile(
    r"[!-~]|space|enter|tab|backspace|up|down|left|right|home|end|insert|delete|pageup|pagedown"
)
_FUNCTION_KEY = re.compile(r"f([1-9]|1[0-2])")
# Terminals send these as Enter, Backspace, Tab and Escape, or they interrupt, end and suspend pi.
_RESERVED = {f"ctrl+{key}" for key in "mjhi[cdz"} | {"alt+enter"}


def _shortcut(text: str) -> str:
    shortcut = text.strip().lower()
    *held, key = shortcut.split("+")
    # Without a modifier other than Shift, a key is typing.
    is_key = _FUNCTION_KEY.fullmatch(key) or (_KEY.fullmatch(key) and set(held) - {"shift"})
    if not is_key or len(_MODIFIERS.intersection(held)) != len(held):
        raise ValueError(f"{text!r} is not a shortcut; write it like ctrl+alt+m, alt+f or f9")
    if shortcut in _RESERVED:
        raise ValueError(f"pi needs {shortcut} itself")
    return shortcut


Shortcut = Annotated[str, AfterValidator(_shortcut)]


class PiSettings(Section):
    """pitap's keys, commands and models inside pi."""

    fast_keys: list[Shortcut] = setting(["ctrl+alt+m"], "The keys that toggle Fast; an empty list for none.")
    persist_tier: bool = setting(
        False,
        "`/fast` switches the default tier, as `pitap fast` does, and not one session's.",
        project=ONLY_OFF,
    )
    notify_on_model_switch: bool = setting(
        True, "Say so when a model switch makes the tier inactive, or active again.", project=ANY
    )
    fallback_models: bool = setting(True, "Add the Codex models that pi lacks. Needs /reload.")


class SpeedSettings(Section):
    """Where pi shows the output speed."""

    enabled: bool = setting(True, "Show tokens per second and TTFT.", project=ANY)
    bar: bool = setting(True, "Show them in the footer.", project=ANY)
    line: bool = setting(True, "Show them on the working line.", project=ANY)
    ttft: bool = setting(True, "Include TTFT, the wait for the server's first event.", project=ANY)
    refresh_ms: int = setting(
        250, "Milliseconds between updates while streaming.", project=ANY, ge=100, le=2000
    )


class FooterSettings(Section):
    """What pitap adds to pi's footer."""

    mode: Literal["status", "full", "off"] = setting(
        "status", "A line under pi's footer, a whole footer in its place, or nothing.", project=ANY
    )
    tps: SpeedSettings = Field(default_factory=SpeedSettings)
