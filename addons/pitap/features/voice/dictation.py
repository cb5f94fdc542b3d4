"""Push-to-talk dictation. The microphone is open only between two presses of the key."""

import asyncio
import time

from pitap.features.voice import messages
from pitap.features.voice.process import MediaProcess, media_process
from pitap.features.voice.service import VoiceService
from pitap.features.voice.state import Dictated, Phase, Show, Told, VoiceListener, VoiceState
from pitap.util.errors import PitapError

MIN_SECONDS = 0.3
REPORT_TIMEOUT_SECONDS = 30


class Dictation:
    """Records and transcribes, over and over, until it is cancelled."""

    def __init__(self, service: VoiceService, state: VoiceState, listener: VoiceListener) -> None:
        self._service = service
        self._state = state
        self._emit = listener
        self._media: MediaProcess | None = None
        self._key_pressed = asyncio.Event()

    def press(self) -> None:
        """Start a recording, stop it, or send a failed one again."""
        phase = self._state.phase
        if phase == "ready":
            self._key_pressed.set()
            self._enter("opening")
        elif phase == "unsent":
            self._key_pressed.set()
            self._enter("transcribing")
        elif phase in ("opening", "recording") and self._media:
            self._media.send(messages.StopRecording())

    async def run(self) -> None:
        """Take one recording after another. It ends only by an error or by being cancelled."""
        self._enter(self._state.phase)
        await self._service.prepare()
        notice = await self._service.retention_notice()
        if notice:
            self._emit(Told(notice, "warning"))
        while True:
            await self._dictate_once()
            self._key_pressed.clear()
            self._state.seconds = 0
            self._state.microphone = []
            self._enter("ready")

    async def _dictate_once(self) -> None:
        # Started ahead of the key, so that loading it does not cost the first words. A new one for each
        # recording also sees devices plugged in since the last.
        async with media_process() as media:
            await self._key_pressed.wait()
            recorded = await self._record(media)
        if recorded.seconds < MIN_SECONDS:
            self._emit(Told("That was too short to transcribe."))
            return
        text = await self._transcribe(recorded.wav)
        if text:
            self._emit(Dictated(text))
        else:
            self._emit(Told("Nothing was heard."))

    async def _record(self, media: MediaProcess) -> messages.Recorded:
        media.send(messages.Record(self._service.settings.input_device))
        self._media = media
        started = None
        report = await media.receive(REPORT_TIMEOUT_SECONDS)
        while isinstance(report, messages.Levels):
            started = started or time.monotonic()
            self._state.seconds = int(time.monotonic() - started)
            self._state.add_levels(report.microphone, 0)
            self._enter("recording")
            report = await media.receive(REPORT_TIMEOUT_SECONDS)
        assert isinstance(report, messages.Recorded)
        self._media = None
        self._enter("transcribing")
        return report

    async def _transcribe(self, wav: bytes) -> str:
        """Transcribe a recording. After a failure it is kept, and sent again only when the user says so."""
        while True:
            try:
                return await self._service.transcribe(wav)
            except PitapError as error:
                self._emit(Told(f"{error} The recording is kept in memory for another try.", "error"))
            self._key_pressed.clear()
            self._enter("unsent")
            await self._key_pressed.wait()

    def _enter(self, phase: Phase) -> None:
        self._state.phase = phase
        self._emit(Show(self._state))
