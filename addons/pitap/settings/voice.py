"""Settings for live voice and dictation.

A project may pick the voice or turn the feature off. The rest decides which microphone is heard, when, and
what a call costs, so it is the user's alone.
"""

import ipaddress
from typing import Literal

from pydantic import ValidationError, field_validator

from pitap.settings.base import ANY, ONLY_OFF, Section, choices, setting
from pitap.settings.pi import Shortcut
from pitap.util.errors import UsageError

VoiceName = Literal["arbor", "breeze", "cove", "ember", "juniper", "maple", "sol", "spruce", "vale"]
VOICES: list[str] = choices(VoiceName)
LIVE_SHORTCUT = "ctrl+shift+l"


class VoiceSettings(Section):
    """Voice calls and dictation."""

    enabled: bool = setting(True, "Whether voice and dictation can be started.", project=ONLY_OFF)
    voice: VoiceName = setting("sol", "The voice of the next call.", project=ANY)
    key: Shortcut = setting("ctrl+x", "In pi, the key that mutes a call, and starts and stops a recording.")
    model: str = setting("gpt-live-1.1-codex", "The speech model.", min_length=1)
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

    def overridden(self, changes: dict[str, str]) -> VoiceSettings:
        """A copy with a command's options in place of the settings of the same names."""
        try:
            return VoiceSettings.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ").replace("Input", repr(first["input"]))
            raise UsageError(f"Wrong {first['loc'][0]}: {cause}.") from None

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if set(key.split("+")) == set(LIVE_SHORTCUT.split("+")):
            raise ValueError(f"{key} already starts and ends a call")
        return key

    @field_validator("local_address")
    @classmethod
    def _check_address(cls, text: str | None) -> str | None:
        return None if text is None else str(ipaddress.ip_address(text.strip()))
