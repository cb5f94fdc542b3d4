"""The daemon's handle on the media process."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator

from pitap.voice import messages
from pitap.voice.errors import VoiceError

EXIT_SECONDS = 2.0


class MediaProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._orders = process.stdin
        self._reports = process.stdout
        # Kept between calls, so that a cancelled `receive` does not lose its place in the stream.
        self._size = 0

    def send(self, order: messages.Order) -> None:
        if not self._orders.is_closing():
            self._orders.write(messages.pack(order))

    async def receive(self, patience: float | None = None) -> messages.Report:
        """The next report. Raises the process's own failure, its silence or its death as an error."""
        try:
            async with asyncio.timeout(patience):
                read = self._reports.readexactly
                self._size = self._size or int.from_bytes(await read(messages.HEADER_BYTES))
                report = messages.REPORTS.decode(await read(self._size))
                self._size = 0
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

    async def close(self) -> None:
        """Returns once the process is gone, and so the devices are free."""
        self._orders.close()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(EXIT_SECONDS):
                    await self._reports.read()
                    await self._process.wait()
        finally:
            if self._process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    self._process.kill()
                await self._process.wait()


@contextlib.asynccontextmanager
async def media_process() -> AsyncIterator[MediaProcess]:
    media = MediaProcess(
        await asyncio.create_subprocess_exec(
            # -P keeps the working folder, which may be anyone's repository, off the import path.
            *(sys.executable, "-P", "-m", "pitap.voice.media"),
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
