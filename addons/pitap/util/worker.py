"""Runs one function in a process of its own.

A thread would not do in the daemon: base64, JSON and some of Pillow's codecs hold the interpreter's
lock, and so every stream, for as long as they work. The memory they take also leaves with the process.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pitap.util.errors import PitapError


class Died(PitapError):
    """The process ended without a result."""


def call[T](work: Callable[[], T]) -> T:
    """Run `work` in a new process, and return its result.

    This blocks, so call it in a thread. Large bytes pass through the pipes without being copied.
    """
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    # In its own session, so that Ctrl-C on `pitap serve` cannot stop it halfway through saving an image.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            pickle.dump(work, process.stdin, pickle.HIGHEST_PROTOCOL)
        try:
            value: T
            value, error = pickle.load(process.stdout)
        except EOFError, pickle.UnpicklingError:
            raise Died(f"pitap's worker process ended early, with status {process.wait()}.") from None
    if error:
        raise error
    return value


def _serve() -> None:
    outcome: tuple[Any, Exception | None]
    try:
        outcome = pickle.load(sys.stdin.buffer)(), None
    except Exception as error:
        outcome = None, error
    pickle.dump(outcome, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _serve()
