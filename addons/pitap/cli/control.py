"""Requests to the daemon's control API."""

import json
import socket
from typing import Any

from pitap.core.errors import PitapError, UsageError
from pitap.store import daemon_file
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths


class NotRunning(PitapError):
    def __init__(self) -> None:
        super().__init__("The daemon is not running. Start it with `pitap start`.")


def post(paths: Paths, path: str, body: object, *, timeout: float | None = 300) -> Any:
    """One HTTP/1.0 exchange over a bare socket: importing an HTTP client would double a command's time."""
    info = daemon_file.read(paths)
    if not info:
        raise NotRunning
    content = json.dumps(body).encode()
    head = (
        f"POST {path} HTTP/1.0\r\nHost: 127.0.0.1:{info.control_port}\r\n"
        f"Authorization: Bearer {info.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    with socket.socket() as connection:
        connection.settimeout(timeout)
        try:
            connection.connect(("127.0.0.1", info.control_port))
        except ConnectionRefusedError:
            raise NotRunning from None
        try:
            connection.sendall(head.encode() + content)
            with connection.makefile("rb") as stream:
                head_bytes, _, content = stream.read().partition(b"\r\n\r\n")
        except OSError as error:
            raise _no_answer(info, str(error)) from None
    if not head_bytes:
        raise _no_answer(info, "it closed the connection")
    status = head_bytes[9:12]
    if status == b"401" or b"TornadoServer" not in head_bytes:
        # The file is stale, and another program has the port now.
        raise NotRunning
    answer = json.loads(content)
    if status != b"200":
        raise (UsageError if answer["exit_code"] == 2 else PitapError)(answer["error"])
    return answer


def running(paths: Paths) -> DaemonInfo | None:
    try:
        post(paths, "/ping", {}, timeout=10)
    except NotRunning:
        return None
    return daemon_file.read(paths)


def _no_answer(info: DaemonInfo, cause: str) -> PitapError:
    return PitapError(f"The daemon (pid {info.pid}) did not answer: {cause}. Try `pitap restart`.")
