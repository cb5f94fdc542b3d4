"""What can go wrong on this machine's side of a call."""

import sys

from pitap.util.errors import PitapError


class VoiceError(PitapError):
    """Voice cannot start or go on. The message says why, and what to do."""


class MediaBlocked(VoiceError):
    """Signalling worked and the audio did not connect, so dictation may still work."""


def missing_extra(module: str | None) -> VoiceError:
    return VoiceError(
        f"Voice needs pitap's `voice` extra, and `{module}` is not installed. "
        "Install pitap again as `pitap[voice]`, on Python 3.14."
    )


def missing_portaudio() -> VoiceError:
    return VoiceError(
        "Voice needs the PortAudio library, which was not found. Install it with "
        "`sudo apt install libportaudio2` (Debian, Ubuntu) or `sudo dnf install portaudio` (Fedora)."
    )


def no_device(noun: str) -> VoiceError:
    return VoiceError(f"No {noun} was found. Connect one, and check that `pitap voice devices` lists it.")


def no_route_to_pulseaudio() -> VoiceError:
    return VoiceError(
        "This system's sound goes through PulseAudio, and ALSA, which voice uses, has no route to it. "
        "Install `libasound2-plugins` (Debian, Ubuntu) or `alsa-plugins-pulseaudio` (Fedora), and make it "
        "ALSA's default with the lines `pcm.!default pulse` and `ctl.!default pulse` in ~/.asoundrc."
    )


def dead_microphone() -> VoiceError:
    if sys.platform == "darwin":
        # macOS asks on behalf of whatever started the daemon, which under launchd is no terminal.
        advice = (
            "In System Settings > Privacy & Security > Microphone, allow the terminal that started pitap, "
            "or Python if pitap runs as a service"
        )
    else:
        advice = "Check that it is not muted or blocked in the system's sound settings"
    return VoiceError(
        f"The microphone delivers only silence. {advice}, or set `voice.input_device` to another one "
        "from `pitap voice devices`."
    )


def device_lost() -> VoiceError:
    return VoiceError("The audio device stopped. Check that it is plugged in, then start voice again.")
