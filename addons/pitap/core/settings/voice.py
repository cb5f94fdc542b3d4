"""Settings for live voice and dictation.

A project may pick the voice or turn the feature off. The rest decides which microphone is heard, when, and
what a call costs, so it is the user's alone.
"""

import ipaddress
import re
from typing import Literal

from pydantic import field_validator

from pitap.core.settings.base import ANY, ONLY_OFF, Section, choices, setting

VoiceName = Literal["arbor", "breeze", "cove", "ember", "juniper", "maple", "sol", "spruce", "vale"]
VOICES: list[str] = choices(VoiceName)
LIVE_SHORTCUT = "ctrl+shift+l"

_MODIFIERS = ("ctrl", "shift", "alt", "super")
_FUNCTION_KEY = re.compile(r"f([1-9]|1[0-2])")
_OTHER_KEY = re.compile(r"[a-z0-9`\-=\[\]\\;',./]|space|enter|tab|up|down|left|right|home|end|insert|delete")
_RESERVED = {
    "ctrl+c": "interrupts pi",
    "ctrl+d": "exits pi",
    "ctrl+z": "suspends pi",
    "ctrl+h": "is Backspace to a terminal",
    "ctrl+i": "is Tab to a terminal",
    "ctrl+j": "is Enter to a terminal",
    "ctrl+m": "is Enter to a terminal",
    "ctrl+[": "is Escape to a terminal",
    LIVE_SHORTCUT: "starts and ends a call",
}


class VoiceSettings(Section):
    enabled: bool = setting(True, "Whether voice and dictation can be started.", project=ONLY_OFF)
    voice: VoiceName = setting("sol", "The voice of the next call.", project=ANY)
    key: str = setting("ctrl+x", "In pi, the key that mutes a call, and starts and stops a recording.")
    model: str = setting("gpt-live-1-codex", "The speech model.", min_length=1)
    input_device: str | None = setting(
        None, "The microphone's name, or a part of it. Unset: the system's default.", min_length=1
    )
    output_device: str | None = setting(
        None, "The speaker's name, or a part of it. Unset: the system's default.", min_length=1
    )
    echo_cancellation: bool = setting(True, "Remove the speaker's sound from the microphone's.")
    local_address: str | None = setting(
        None, "The one IP address of this machine that calls may use, such as a VPN's. Unset: any."
    )
    media_timeout_seconds: float = setting(
        20.0, "How long to wait for a call's audio before falling back to dictation.", ge=1, le=60
    )

    @field_validator("key")
    @classmethod
    def _check_key(cls, text: str) -> str:
        *held, key = text.lower().replace(" ", "").split("+")
        modifiers = [modifier for modifier in _MODIFIERS if modifier in held]
        # With Shift alone, an ordinary key is still needed for typing.
        usable = _FUNCTION_KEY.fullmatch(key) or (_OTHER_KEY.fullmatch(key) and set(modifiers) - {"shift"})
        if not usable or len(modifiers) != len(held):
            raise ValueError("use F1 to F12, or a key with Ctrl, Alt or Super, such as ctrl+x")
        name = "+".join([*modifiers, key])
        if name in _RESERVED:
            raise ValueError(f"{name} {_RESERVED[name]}; choose another key")
        return name

    @field_validator("local_address")
    @classmethod
    def _check_address(cls, text: str | None) -> str | None:
        return None if text is None else str(ipaddress.ip_address(text.strip()))
