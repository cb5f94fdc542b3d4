"""What can go wrong, or be held up.

Each of these works as a step of a `Reply`, as a whole reply (`standin.reply(Reset())`), on any path
(`standin.fail(path, Reset())`) and on a CONNECT (`standin.fail_connect(Reset())`), where it makes sense.
"""

import asyncio
import json
import threading
from dataclasses import dataclass

from aiohttp import web


class Status(Exception):
    """An HTTP answer, or the matching error frame for a turn on a WebSocket. Endpoints raise it to refuse.

    `body` is JSON unless it is text or bytes.
    """

    def __init__(self, status, body=None, headers=None):
        super().__init__(status, body)
        self.status = status
        self.body = {"error": {"message": f"The stand-in answered {status}"}} if body is None else body
        self.headers = headers or {}

    @classmethod
    def error(cls, status, message, headers=None, **fields):
        """The API's usual error object; `fields` are `type`, `code`, `param` and the like."""
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        return cls(status, {"error": error | fields}, headers)

    def response(self):
        if isinstance(self.body, str | bytes):
            body = self.body.encode() if isinstance(self.body, str) else self.body
            kind = "text/html" if body.startswith(b"<") else "text/plain"
        else:
            body, kind = json.dumps(self.body).encode(), "application/json"
        response = web.Response(status=self.status, body=body, headers=self.headers)
        response.headers.setdefault("Content-Type", kind)
        return response

    def frame(self):
        body = self.body if isinstance(self.body, dict) else {"detail": str(self.body)}
        error = body.get("error") or {"type": "invalid_request_error", "message": body.get("detail")}
        frame = {"type": "error", "status": self.status, "error": error}
        return frame | {"headers": self.headers} if self.headers else frame


class Dropped(Exception):
    """Unwinds a handler whose connection a fault has ended."""


class Cut:
    """End the connection with a bare FIN, once everything written so far has left."""

    async def strike(self, connection):
        connection.drop()
        raise Dropped


class Reset:
    """End the connection with a TCP reset."""

    async def strike(self, connection):
        connection.drop(reset=True)
        raise Dropped


class Silence:
    """Say nothing more until the client gives up."""

    async def strike(self, connection):
        await connection.ended.wait()
        raise Dropped


@dataclass
class Pause:
    seconds: float

    async def strike(self, connection):
        await asyncio.sleep(self.seconds)


class Gate:
    """Hold here until the test calls `release()`. `wait()` blocks the test until something is held."""

    def __init__(self):
        self._reached = threading.Event()
        self._released = threading.Event()

    @property
    def reached(self):
        return self._reached.is_set()

    def wait(self, timeout=60):
        assert self._reached.wait(timeout), "nothing reached the gate"

    def release(self):
        self._released.set()

    async def strike(self, connection):
        self._reached.set()
        while not self._released.is_set():
            if connection.closed:
                raise Dropped
            await asyncio.sleep(0.005)


@dataclass
class Close:
    """A step of a reply: a WebSocket close frame, or a well-formed but early end of an SSE body."""

    code: int = 1000
    reason: str = ""


@dataclass
class BadCertificate:
    """For `fail_connect`: `untrusted`, `wrong-host` or `expired`."""

    flaw: str = "untrusted"


class Schedule:
    """Faults that wait for their turn, each under a key such as a path."""

    def __init__(self):
        self._waiting = []

    def add(self, matches, fault, times):
        self._waiting.append([matches, fault, times])

    def take(self, key):
        for entry in self._waiting:
            matches, fault, times = entry
            if times != 0 and matches(key):
                entry[2] = None if times is None else times - 1
                return fault
        return None

    def clear(self):
        self._waiting.clear()
