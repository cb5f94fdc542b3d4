"""The daemon's handle on the media process."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator

from pitap.features.voice import messages
from pitap.features.voice.errors import VoiceError

EXIT_TIMEOUT_SECONDS = 2.0


class MediaProcess:
    """Sends commands to a running media process, and reads its reports."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._commands = process.stdin
        self._reports = process.stdout
        # Kept between calls, so that a cancelled `receive` does not lose its place in the stream.
        self._next_report_bytes = 0

    def send(self, command: messages.Command) -> None:
        if not self._commands.is_closing():
            self._commands.write(messages.pack(command))

    async def receive(self, timeout_seconds: float | None = None) -> messages.Report:
        """The next report. Raises the process's own failure, its silence or its death as an error."""
        try:
            async with asyncio.timeout(timeout_seconds):
                report = await self._read_report()
        except TimeoutError:
            raise VoiceError(
                "The audio device does not respond. Check that the system allows the microphone, and that "
                "`pitap voice devices` lists it."
            ) from None
        except asyncio.IncompleteReadError:
            raise VoiceError(
                "The audio process stopped unexpectedly. Start voice again, or run `pitap doctor`."
            ) from None
        if isinstance(report, messages.Failed):
            raise VoiceError(report.message)
        return report

    async def _read_report(self) -> messages.Report:
        if not self._next_report_bytes:
            header = await self._reports.readexactly(messages.HEADER_BYTES)
            self._next_report_bytes = int.from_bytes(header)
        body = await self._reports.readexactly(self._next_report_bytes)
        self._next_report_bytes = 0
        return messages.REPORTS.decode(body)

    async def close(self) -> None:
        """End the process. Returns once it is gone, and so the devices are free."""
        self._commands.close()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(EXIT_TIMEOUT_SECONDS):
                    await self._reports.read()
                    await self._process.wait()
        finally:
            if self._process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    self._process.kill()
                await self._process.wait()


@contextlib.asynccontextmanager
async def media_process() -> AsyncIterator[MediaProcess]:
    """Run a media process for the length of the block."""
    media = MediaProcess(
        await asyncio.create_subprocess_exec(
            # -P keeps the working folder, which may be anyone's repository, off the import path.
            *(sys.executable, "-P", "-m", "pitap.features.voice.media"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            # The libraries' diagnostics can quote SDP, so they go nowhere.
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
    )
    try:
        yield media
    finally:
        await media.close()
