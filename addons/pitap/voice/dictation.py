"""Push-to-talk dictation. The microphone is open only between two presses of the key."""

import asyncio
import time

from pitap.core.errors import PitapError
from pitap.voice import messages
from pitap.voice.process import MediaProcess, media_process
from pitap.voice.service import Service
from pitap.voice.state import Dictated, Face, Phase, Show, State, Told

MIN_SECONDS = 0.3
HUNG_SECONDS = 30


class Dictation:
    def __init__(self, service: Service, state: State, face: Face) -> None:
        self._service = service
        self._state = state
        self._face = face
        self._media: MediaProcess | None = None
        self._go = asyncio.Event()

    def press(self) -> None:
        if self._state.phase in ("ready", "unsent"):
            self._go.set()
            self._enter("opening" if self._state.phase == "ready" else "transcribing")
        elif self._state.phase in ("opening", "recording") and self._media:
            self._media.send(messages.StopRecording())

    async def run(self) -> None:
        """Ends only by an error or by being cancelled."""
        self._enter(self._state.phase)
        await self._service.prepare()
        if notice := await self._service.retention_notice():
            self._face(Told(notice, "warning"))
        while True:
            # Started ahead of the key, so that loading it does not cost the first words. A new one for each
            # recording also sees devices plugged in since the last.
            async with media_process() as media:
                await self._go.wait()
                recorded = await self._record(media)
            if recorded.seconds < MIN_SECONDS:
                self._face(Told("That was too short to transcribe."))
            elif text := await self._transcribe(recorded.wav):
                self._face(Dictated(text))
            else:
                self._face(Told("Nothing was heard."))
            del recorded
            self._go.clear()
            self._state.seconds, self._state.microphone = 0, []
            self._enter("ready")

    async def _record(self, media: MediaProcess) -> messages.Recorded:
        media.send(messages.Record(self._service.settings.input_device))
        self._media, started = media, None
        while isinstance(report := await media.receive(HUNG_SECONDS), messages.Levels):
            started = started or time.monotonic()
            self._state.seconds = int(time.monotonic() - started)
            self._state.add_levels(report.microphone, 0)
            self._enter("recording")
        assert isinstance(report, messages.Recorded)
        self._media = None
        self._enter("transcribing")
        return report

    async def _transcribe(self, wav: bytes) -> str:
        """Keeps the recording through any failure, and sends it again only when the user says so."""
        while True:
            try:
                return await self._service.transcribe(wav)
            except PitapError as error:
                self._face(Told(f"{error} The recording is kept in memory for another try.", "error"))
            self._go.clear()
            self._enter("unsent")
            await self._go.wait()

    def _enter(self, phase: Phase) -> None:
        self._state.phase = phase
        self._face(Show(self._state))
