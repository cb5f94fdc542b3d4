"""Finding and opening sound devices through PortAudio."""

import threading
import time
from collections.abc import Callable
from typing import Literal

from pitap.voice.errors import VoiceError, missing_portaudio
from pitap.voice.media.pcm import BLOCK, RATE, Samples
from pitap.voice.messages import Device, Devices, Survey

try:
    import sounddevice
except OSError:
    raise missing_portaudio() from None

type Direction = Literal["input", "output"]

NOUNS: dict[Direction, str] = {"input": "microphone", "output": "speaker"}
DEAD_AFTER_SAMPLES = 2 * RATE
STALLED_AFTER_SECONDS = 5.0


def survey(order: Survey) -> Devices:
    devices = [
        Device(device["name"], [way for way in NOUNS if device[f"max_{way}_channels"]], [])
        for device in sounddevice.query_devices()
    ]
    problems = []
    for direction, wanted in zip(NOUNS, (order.input_device, order.output_device), strict=True):
        try:
            devices[find(direction, wanted)].chosen_for.append(direction)
        except VoiceError as error:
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
    if not usable:
        raise VoiceError(f"No {noun} was found. Connect one, and check that `pitap voice devices` lists it.")
    if wanted is None:
        found = [index for index in usable if index == sounddevice.default.device[direction]]
    else:
        names = {index: name.casefold() for index, name in usable.items()}
        found = [index for index, name in names.items() if name == wanted.casefold()][:1] or [
            index for index, name in names.items() if wanted.casefold() in name
        ]
    if len(found) == 1:
        return found[0]
    if wanted is None:
        problem = f"The system has no default {noun}"
    else:
        problem = f"{'More than one' if found else 'No'} {noun} matches {wanted!r}"
    choices = ", ".join(repr(usable[index]) for index in found or usable)
    raise VoiceError(f"{problem}. Set `voice.{direction}_device` to one of: {choices}.")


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
        return self._finished.is_set() or time.monotonic() - self._last_block > STALLED_AFTER_SECONDS

    @property
    def dead(self) -> bool:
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
        to_play[:, 0] = 0 if played is None else played
