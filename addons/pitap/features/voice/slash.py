"""`/live`, its shortcut, and `/voice`."""

from typing import TYPE_CHECKING

from pitap.pi.command import Candidates, command, shortcut
from pitap.pi.session import PiSession
from pitap.settings.voice import LIVE_SHORTCUT, VOICES
from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from pitap.features.voice.controller import VoiceController, VoiceSession
    from pitap.features.voice.state import Mode

VERBS = {
    "on": "Start a call",
    "off": "Hang up, or end dictation",
    "mute": "Mute or unmute the microphone",
    "status": "Show the state, voice and key",
    "dictate": "Dictate into the editor",
    "key": "Choose the key for mute and record",
    "voice": "Choose the voice of the next call",
}


@shortcut(lambda settings: [LIVE_SHORTCUT] if settings.voice.enabled else [])
async def toggle(pi: PiSession) -> None:
    voice = await _controller(pi)
    if _session_in(pi, voice):
        await voice.stop()
    else:
        await _start(pi, "call", panel_keys=True)


@command("live", "Start or end a voice call")
async def live(pi: PiSession, text: str) -> None:
    if text.strip():
        raise UsageError("/live takes no arguments. /voice has the options.")
    await toggle(pi)


def _complete(pi: PiSession, typed: str) -> Candidates:
    if typed.lower().startswith("voice "):
        return [f"voice {name}" for name in VOICES]
    return VERBS.items()


@command("voice", "Voice: on, off, mute, status, dictate, key, voice", _complete)
async def voice(pi: PiSession, text: str) -> None:
    controller = await _controller(pi)
    match text.lower().split():
        case ["on"]:
            await _start(pi, "call")
        case ["dictate"]:
            await _start(pi, "dictation")
        case ["off"]:
            was_on = await controller.stop()
            pi.notify("Voice is off." if was_on else "Voice was not on.")
        case ["mute"]:
            muted = controller.toggle_mute()
            pi.notify("The microphone is muted." if muted else "The microphone is on.")
        case [] | ["status"] | ["key"] | ["voice"]:
            _show_status(pi, controller)
        case ["key", key]:
            await _save(pi, "key", key)
            pi.notify(f"The voice key is {pi.settings.voice.key}.")
        case ["voice", name]:
            await _save(pi, "voice", name)
            in_force = pi.settings.voice.voice
            if in_force == name:
                pi.notify(f"The next call uses the voice {name}.")
            else:
                pi.notify(f"Saved {name}, but this project's settings choose {in_force}.", "warning")
        case _:
            raise UsageError("Use /voice on, off, mute, status, dictate, key KEY or voice NAME.")


async def _save(pi: PiSession, name: str, value: str) -> None:
    # Checked first, so that the error speaks of what was typed and not of the settings file.
    pi.settings.voice.overridden({name: value})
    await pi.hub.change_settings({f"voice.{name}": value})


async def _controller(pi: PiSession) -> VoiceController:
    await pi.hub.load("pitap.features.voice.in_pi")
    from pitap.features.voice.controller import VoiceController

    return pi.hub.service(VoiceController)


def _session_in(pi: PiSession, controller: VoiceController) -> VoiceSession | None:
    """The current voice session, if it belongs to this pi."""
    session = controller.current
    if session and session.agent and session.agent.id == pi.id:
        return session
    return None


async def _start(pi: PiSession, mode: Mode, *, panel_keys: bool = False) -> None:
    from pitap.features.voice.in_pi import start

    if not pi.tui:
        raise UsageError("Voice needs pi's terminal interface. From another terminal, run `pitap voice`.")
    controller = await _controller(pi)
    session = _session_in(pi, controller)
    if session and session.state.mode == mode:
        if session.state.phase != "unsent":
            _show_status(pi, controller)
            return
        # Asking for dictation again is the way to drop a recording that will not go through.
        session.stop("The recording was discarded.")
    start(pi, pi.settings.voice, mode, panel_keys=panel_keys)


def _show_status(pi: PiSession, voice: VoiceController) -> None:
    from pitap.features.voice.view import summary

    settings = pi.settings.voice
    now = summary(voice.current.state if voice.current else None)
    pi.notify(f"{now} Settings: voice {settings.voice}, key {settings.key}.")
