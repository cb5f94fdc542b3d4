"""The media process's main loop: carries out the daemon's commands until its pipe closes."""

import asyncio
import importlib
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from pitap.features.voice import messages
from pitap.features.voice.errors import dead_microphone, device_lost
from pitap.features.voice.media import clips, devices
from pitap.features.voice.media.duplex import Duplex
from pitap.features.voice.media.pcm import BLOCK, Samples, level, to_frame

if TYPE_CHECKING:
    from pitap.features.voice.media.peer import Peer

METER_SECONDS = 0.08


class Worker:
    """Serves either one call or one recording."""

    def __init__(self, report: Callable[[messages.Report], None]) -> None:
        self._report = report
        self._stream: devices.Stream | None = None
        self._duplex: Duplex | None = None
        self._peer: Peer | None = None
        self._clip: clips.Clip | None = None
        self._recorded: deque[Samples] = deque()
        self._position = 0
        self._connected = False
        self._muted = False

    async def run(self, commands: asyncio.Queue[messages.Command | None]) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                meters = tasks.create_task(self._run_meters())
                while (command := await commands.get()) is not None:
                    await self._carry_out(command)
                meters.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self._close_stream()
            if self._peer:
                await self._peer.close()

    async def _carry_out(self, command: messages.Command) -> None:
        match command:
            case messages.Dial():
                await self._dial(command)
            case messages.Answer(sdp) if self._peer:
                await self._peer.accept(sdp)
            case messages.Text(data) if self._peer:
                self._peer.send(data)
            case messages.Mute(muted):
                self._muted = muted
                self._apply_mute()
            case messages.ClearPlayback() if self._duplex:
                self._duplex.playback.clear()
            case messages.Record(device) if not self._stream:
                self._clip = clips.Clip()
                self._stream = devices.Stream(self._recorded.append, devices.find("input", device))
            case messages.StopRecording():
                self._finish_recording()
            case messages.Survey():
                importlib.import_module(
                    "pitap.features.voice.media.peer"
                )  # To notice a library that is missing.
                self._report(devices.survey(command))

    async def _dial(self, command: messages.Dial) -> None:
        microphone = devices.find("input", command.input_device)
        speaker = devices.find("output", command.output_device)
        # Dictation starts sooner without aiortc.
        from pitap.features.voice.media.peer import Peer

        self._duplex = duplex = Duplex(echo_cancellation=command.echo_cancellation)
        self._stream = devices.Stream(duplex.exchange, microphone, speaker)
        self._apply_mute()
        self._peer = Peer(duplex.next_block, duplex.playback.put, self._from_peer, command.local_address)
        self._report(messages.Offer(await self._peer.offer()))

    def _from_peer(self, report: messages.Report) -> None:
        if isinstance(report, messages.Connected):
            self._connected = True
            self._apply_mute()
        self._report(report)

    def _apply_mute(self) -> None:
        if self._stream and self._duplex:
            self._stream.muted = self._muted
            self._duplex.let_through(self._connected and not self._muted)

    async def _run_meters(self) -> None:
        while True:
            await asyncio.sleep(METER_SECONDS)
            if self._stream and self._stream.dead:
                raise dead_microphone()
            if self._stream and self._stream.lost:
                # What was dictated until then is still worth having.
                self._finish_recording()
                raise device_lost()
            if self._duplex and self._connected:
                self._report(self._duplex.levels())
            elif self._clip is not None:
                if self._recorded:
                    self._report(messages.Levels(self._collect(self._clip), 0.0))
                if len(self._clip) >= clips.MAX_BYTES:
                    self._finish_recording()

    def _collect(self, clip: clips.Clip) -> float:
        """Move the recorded blocks into the clip. Returns their loudest level."""
        loudest = 0.0
        while self._recorded:
            block = self._recorded.popleft()
            loudest = max(loudest, level(block))
            clip.add(to_frame(block, self._position))
            self._position += BLOCK
        return loudest

    def _finish_recording(self) -> None:
        clip = self._clip
        self._clip = None
        if clip is not None:
            self._close_stream()
            self._collect(clip)
            self._report(clip.finish())

    def _close_stream(self) -> None:
        stream = self._stream
        self._stream = None
        if stream:
            stream.close()
