"""The media process. Commands arrive on standard input and reports leave on standard output."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable

from pitap.features.voice import messages
from pitap.features.voice.errors import VoiceError, missing_extra


def read_commands(deliver: Callable[[messages.Command | None], object]) -> None:
    """Pass on each command from standard input, and then None when it closes."""
    # A thread, because Windows cannot wait for a pipe in the event loop. It has its own file object,
    # since the interpreter cannot shut down while a thread holds the lock of `sys.stdin`.
    with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as pipe:
        try:
            while header := pipe.read(messages.HEADER_BYTES):
                deliver(messages.COMMANDS.decode(pipe.read(int.from_bytes(header))))
        finally:
            deliver(None)


async def serve(report: Callable[[messages.Report], None]) -> None:
    from pitap.features.voice.media.worker import Worker

    loop = asyncio.get_running_loop()
    commands: asyncio.Queue[messages.Command | None] = asyncio.Queue()
    threading.Thread(
        target=read_commands,
        args=(lambda command: loop.call_soon_threadsafe(commands.put_nowait, command),),
        daemon=True,
    ).start()
    await Worker(report).run(commands)


def main() -> None:
    # Sound libraries print to standard output, which would corrupt the reports.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def report(message: messages.Report) -> None:
        try:
            pipe.write(messages.pack(message))
            pipe.flush()
        except BrokenPipeError:
            # The daemon is gone, and with it the only way to turn the microphone off.
            os._exit(1)

    try:
        asyncio.run(serve(report))
    except ModuleNotFoundError as error:
        report(messages.Failed(str(missing_extra(error.name))))
    except VoiceError as error:
        report(messages.Failed(str(error)))
    except Exception as error:
        # Only the type: the text of an unknown error could quote SDP.
        report(messages.Failed(f"The audio process failed ({type(error).__name__}). Run `pitap doctor`."))


if __name__ == "__main__":
    main()
