"""Finding and opening sound devices through PortAudio."""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pitap.features.voice.errors import VoiceError, missing_portaudio, no_device, no_route_to_pulseaudio
from pitap.features.voice.media.pcm import BLOCK, RATE, Samples
from pitap.features.voice.messages import Device, Devices, Survey

try:
    import sounddevice
except OSError:
    raise missing_portaudio() from None

type Direction = Literal["input", "output"]

NOUNS: dict[Direction, str] = {"input": "microphone", "output": "speaker"}
DEAD_AFTER_SAMPLES = 2 * RATE
STALLED_AFTER_SECONDS = 5.0


def survey(command: Survey) -> Devices:
    """Every device, which of them a call would use, and what stands in its way."""
    devices = []
    for device in sounddevice.query_devices():
        directions: list[str] = [direction for direction in NOUNS if device[f"max_{direction}_channels"]]
        devices.append(Device(device["name"], directions, chosen_for=[]))
    problems = []
    wanted: dict[Direction, str | None] = {"input": command.input_device, "output": command.output_device}
    for direction, name in wanted.items():
        try:
            devices[find(direction, name)].chosen_for.append(direction)
        except VoiceError as error:
            if str(error) not in problems:
                problems.append(str(error))
    return Devices(devices, problems)


def find(direction: Direction, wanted: str | None) -> int:
    """The index of the device with that name or part of a name, or of the system's default.

    A named device that is missing is an error: another microphone is never opened in its place.
    """
    noun = NOUNS[direction]
    usable: dict[int, str] = {
        device["index"]: device["name"]
        for device in sounddevice.query_devices()
        if device[f"max_{direction}_channels"]
    }
    if not usable and _pulseaudio_is_out_of_reach():
        raise no_route_to_pulseaudio()
    if not usable:
        raise no_device(noun)
    if wanted is None:
        found = [index for index in usable if index == sounddevice.default.device[direction]]
    else:
        found = _matching(usable, wanted)
    if len(found) == 1:
        return found[0]
    if wanted is None:
        problem = f"The system has no default {noun}"
    elif found:
        problem = f"More than one {noun} matches {wanted!r}"
    else:
        problem = f"No {noun} matches {wanted!r}"
    choices = ", ".join(repr(usable[index]) for index in found or usable)
    raise VoiceError(f"{problem}. Set `voice.{direction}_device` to one of: {choices}.")


def _matching(names: dict[int, str], wanted: str) -> list[int]:
    """The first device with exactly this name, or else all whose name contains it."""
    for index, name in names.items():
        if name.casefold() == wanted.casefold():
            return [index]
    return [index for index, name in names.items() if wanted.casefold() in name.casefold()]


def _pulseaudio_is_out_of_reach() -> bool:
    """Whether there is a PulseAudio server that none of ALSA's devices leads to, as in WSLg."""
    if sys.platform != "linux":
        return False
    names = {device["name"] for device in sounddevice.query_devices()}
    if names & {"pulse", "pipewire"}:
        return False
    if os.environ.get("PULSE_SERVER"):
        return True
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return runtime is not None and Path(runtime, "pulse/native").exists()


class Stream:
    """An open microphone, with or without a speaker, that notices when either is of no use.

    `on_block` runs on PortAudio's thread with 20 ms of input, and returns what to play.
    """

    def __init__(
        self, on_block: Callable[[Samples], Samples | None], microphone: int, speaker: int | None = None
    ) -> None:
        self.muted = False
        self._on_block = on_block
        self._alive = False
        self._silent_samples = 0
        self._last_block = time.monotonic()
        self._finished = threading.Event()
        options = {
            "samplerate": RATE,
            "blocksize": BLOCK,
            "channels": 1,
            "dtype": "int16",
            # PortAudio's "low" is shorter than one block, and drops out on any pause of the interpreter.
            "latency": 2 * BLOCK / RATE,
            "finished_callback": self._finished.set,
        }
        try:
            if speaker is None:
                self._stream = sounddevice.InputStream(device=microphone, callback=self._capture, **options)
            else:
                self._stream = sounddevice.Stream(
                    device=(microphone, speaker), callback=self._exchange, **options
                )
            self._stream.start()
            # Opening can take long, as when the system asks for permission.
            self._last_block = time.monotonic()
        except sounddevice.PortAudioError as error:
            raise VoiceError(
                f"The audio device would not open at 48 kHz ({error.args[0]}). Close any program that holds "
                "it, or choose another from `pitap voice devices`."
            ) from None

    @property
    def lost(self) -> bool:
        """Whether the device has stopped delivering blocks."""
        return self._finished.is_set() or time.monotonic() - self._last_block > STALLED_AFTER_SECONDS

    @property
    def dead(self) -> bool:
        """Whether the microphone has delivered nothing but exact zeros."""
        return not self._alive and self._silent_samples >= DEAD_AFTER_SAMPLES

    def close(self) -> None:
        self._stream.close()

    def _capture(self, heard: Samples, *_: object) -> Samples | None:
        self._last_block = time.monotonic()
        # A system that denies access to the microphone gives no error, only exact zeros.
        if not self._alive and not self.muted:
            self._alive = bool(heard.any())
            self._silent_samples += len(heard)
        return self._on_block(heard[:, 0].copy())

    def _exchange(self, heard: Samples, to_play: Samples, *_: object) -> None:
        played = self._capture(heard)
        if played is None:
            to_play[:, 0] = 0
        else:
            to_play[:, 0] = played
