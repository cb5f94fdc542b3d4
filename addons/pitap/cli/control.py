"""Requests to the daemon's control API."""

import functools
import json
import os
import socket
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any

import pitap
from pitap.store import daemon_file
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain


class NotRunning(PitapError):
    def __init__(self) -> None:
        super().__init__("The daemon is not running. Start it with `pitap start`.")


def post(paths: Paths, path: str, body: object, *, timeout: float | None = 300) -> Any:
    with _exchange(paths, path, body, timeout) as stream:
        return json.load(stream)


def lines(paths: Paths, path: str, body: object) -> Generator[bytes]:
    """The lines of an answer as they arrive. Closing the generator hangs up, which cancels the work."""
    with _exchange(paths, path, body, None) as stream:
        yield from stream


def running(paths: Paths) -> DaemonInfo | None:
    try:
        post(paths, "/ping", {}, timeout=10)
    except NotRunning, Ended:
        return None
    return daemon_file.read(paths)


@contextmanager
def _exchange(paths: Paths, path: str, body: object, timeout: float | None) -> Iterator[BufferedReader]:
    """HTTP/1.0 over a bare socket: importing an HTTP client would add half to a command's time."""
    info = daemon_file.read(paths)
    if not info:
        raise NotRunning
    content = json.dumps(body, default=os.fspath).encode()
    request = (
        f"POST {path} HTTP/1.0\r\nHost: 127.0.0.1:{info.control_port}\r\n"
        f"Authorization: Bearer {info.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    with socket.socket() as connection, connection.makefile("rb") as stream:
        connection.settimeout(timeout)
        try:
            connection.connect(("127.0.0.1", info.control_port))
            connection.sendall(request.encode() + content)
            head = b"".join(iter(lambda: stream.readline().rstrip(), b""))
        except ConnectionRefusedError:
            raise NotRunning from None
        except OSError as error:
            raise _silence(paths, info, str(error)) from None
        if not head:
            raise _silence(paths, info, "it closed the connection")
        status = head[9:12]
        if status == b"401" or b"TornadoServer" not in head:
            # The file is stale, and another program has the port now.
            raise NotRunning
        if info.version != pitap.__version__ and path != "/stop":
            _warn(f"the daemon is {info.version} and this is {pitap.__version__}; run `pitap restart`.")
        if status != b"200":
            answer = json.load(stream)
            raise (UsageError if answer["exit_code"] == 2 else PitapError)(answer["error"])
        yield stream


@functools.cache
def _warn(message: str) -> None:
    print(f"pitap: {plain(message)}", file=sys.stderr)


def _silence(paths: Paths, info: DaemonInfo, cause: str) -> PitapError:
    """Tells a daemon that hangs from a stale file whose port now belongs to another program."""
    from pitap.util.files import Busy, locked

    try:
        with locked(paths.daemon_lock, timeout=0):
            paths.daemon.unlink(missing_ok=True)
    except Busy:
        return NoAnswer(info, cause)
    return Ended("The daemon ended before it answered. See whether the command took effect, then try again.")


class Ended(PitapError):
    """Unlike after NotRunning, the request may have been carried out, so it is not made again."""


class NoAnswer(PitapError):
    def __init__(self, info: DaemonInfo, cause: str) -> None:
        super().__init__(f"The daemon (pid {info.pid}) did not answer: {cause}. Try `pitap restart`.")
        self.pid = info.pid
