"""Requests to the daemon's control API. They wait as long as the daemon works, and not when it hangs."""

import functools
import io
import json
import os
import socket
import sys
import time
from collections.abc import Buffer, Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import pitap
from pitap.store import daemon_file
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

# After this much silence, a request checks on the daemon.
_SILENCE_SECONDS = 0.5
# A daemon that leaves a ping unanswered for this long counts as hung.
_PING_TIMEOUT_SECONDS = 4


class NotRunning(PitapError):
    """There is no daemon, so the request was not made."""

    def __init__(self) -> None:
        super().__init__("The daemon is not running. Start it with `pitap start`.")


class Ended(PitapError):
    """The daemon ended during the request. That may have been carried out, so it is not made again."""

    def __init__(self) -> None:
        super().__init__(
            "The daemon ended before it answered. See whether the command took effect, then try again."
        )


class Hung(PitapError):
    """The daemon's process is there, and does not answer."""

    def __init__(self, info: DaemonInfo) -> None:
        super().__init__(f"The daemon (pid {info.pid}) does not answer. `pitap restart` replaces it.")
        self.info = info


def post(paths: Paths, path: str, body: object) -> Any:
    """Make a request, and return the answer's JSON."""
    with _request(paths, path, body) as stream:
        return json.load(stream)


def lines(paths: Paths, path: str, body: object) -> Generator[bytes]:
    """The lines of an answer as they arrive. Closing the generator hangs up, which cancels the work."""
    with _request(paths, path, body) as stream:
        yield from stream


def running(paths: Paths) -> DaemonInfo | None:
    """The daemon, if there is one. Raises Hung."""
    info = daemon_file.read(paths)
    if not info:
        return None
    try:
        _ping(paths, info)
    except NotRunning, Ended:
        return None
    return info


@contextmanager
def _request(paths: Paths, path: str, body: object) -> Iterator[BinaryIO]:
    info = daemon_file.read(paths)
    if not info:
        raise NotRunning

    def check_on_daemon() -> None:
        # A daemon that is stopping takes no new connection, and may still answer on this one.
        with suppress(NotRunning):
            _ping(paths, info)

    with _exchange(info, path, body, check_on_daemon) as stream:
        if daemon_file.is_newer(info.version, pitap.__version__):
            warn(f"the daemon is {info.version}, which is newer than this command ({pitap.__version__}).")
        yield stream


def _ping(paths: Paths, info: DaemonInfo) -> None:
    deadline = time.monotonic() + _PING_TIMEOUT_SECONDS

    def resume_or_give_up() -> None:
        if not daemon_file.is_locked(paths):
            # The file is stale, and a silent program has the port now.
            paths.daemon.unlink(missing_ok=True)
            raise Ended
        if time.monotonic() > deadline:
            raise Hung(info)
        _resume(info.pid)

    with _exchange(info, "/ping", {}, resume_or_give_up):
        pass


def _resume(pid: int) -> None:
    """Wake a daemon that was suspended, as by Ctrl+Z. It then goes on with nothing lost."""
    import signal

    if sys.platform != "win32":
        with suppress(OSError):
            os.kill(pid, signal.SIGCONT)


@contextmanager
def _exchange(
    info: DaemonInfo, path: str, body: object, on_silence: Callable[[], None]
) -> Iterator[BinaryIO]:
    """HTTP/1.0 over a bare socket: importing an HTTP client would add half to a command's time."""
    content = json.dumps(body, default=os.fspath).encode()
    request = (
        f"POST {path} HTTP/1.0\r\nHost: 127.0.0.1:{info.control_port}\r\n"
        f"Authorization: Bearer {info.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    connection = _WatchedConnection(on_silence)
    with io.BufferedReader(connection) as stream:
        try:
            connection.connect(info.control_port)
            connection.send(request.encode() + content)
            head = b"".join(iter(lambda: stream.readline().rstrip(), b""))
        except ConnectionRefusedError:
            raise NotRunning from None
        except OSError:
            raise Ended from None
        if not head:
            raise Ended
        status = head[9:12]
        if status == b"401" or b"TornadoServer" not in head:
            # The file is stale, and another program has the port now.
            raise NotRunning
        if status != b"200":
            answer = json.load(stream)
            if answer["exit_code"] == UsageError.exit_code:
                raise UsageError(answer["error"])
            raise PitapError(answer["error"])
        yield stream


class _WatchedConnection(io.RawIOBase):
    """A loopback connection that calls a function whenever it has been silent for a while."""

    def __init__(self, on_silence: Callable[[], None]) -> None:
        self._on_silence = on_silence
        self._socket = socket.socket()

    def connect(self, port: int) -> None:
        def attempt() -> None:
            self._socket.close()
            self._socket = socket.socket()
            self._socket.settimeout(_SILENCE_SECONDS)
            self._socket.connect(("127.0.0.1", port))

        self._keep_trying(attempt)

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            sent = self._keep_trying(functools.partial(self._socket.send, unsent))
            unsent = unsent[sent:]

    def readinto(self, buffer: Buffer) -> int:
        return self._keep_trying(lambda: self._socket.recv_into(buffer))

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._socket.close()
        super().close()

    def _keep_trying[T](self, attempt: Callable[[], T]) -> T:
        while True:
            with suppress(TimeoutError):
                return attempt()
            self._on_silence()


@functools.cache
def warn(message: str) -> None:
    """Say something on standard error, once."""
    print(f"pitap: {plain(message)}", file=sys.stderr)
