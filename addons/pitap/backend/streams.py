"""The answers to pitap's own calls, bounded in size and in time."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from pitap.backend import errors
from pitap.util.errors import Uneditable
from pitap.util.text import format_duration, plain
from pitap.wire import codings
from pitap.wire.sse import SseParser

# Anything larger is parsed or joined in a thread.
_LARGE_BYTES = 2**18
_MANY_CHUNKS = 32


@dataclass(frozen=True)
class Answer:
    """A whole answer with a 2xx status."""

    host: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    async def json(self) -> dict[str, Any]:
        """The body as a JSON object, or else BadAnswer."""
        try:
            if len(self.body) > _LARGE_BYTES:
                value = await asyncio.to_thread(json.loads, self.body)
            else:
                value = json.loads(self.body)
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict):
            message = f"The answer from {self.host} is not a JSON object. Try again later."
            raise errors.BadAnswer(message, status=self.status, headers=self.headers)
        return value


class Deadline:
    """Bounds each wait of one call, and turns the transport's errors into ours."""

    def __init__(self, host: str, seconds: float) -> None:
        self.host = host
        self._seconds = seconds
        self._at = asyncio.get_running_loop().time() + seconds

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(self._at):
                yield
        except TimeoutError:
            span = f"{self._seconds:g}s"
            if self._seconds >= 60:
                span = format_duration(self._seconds)
            raise errors.TimedOut(
                f"{self.host} gave no whole answer within {span}. Try again later."
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = plain(str(error)) or "no connection"
            raise errors.Unreachable(
                f"Cannot reach {self.host}: {cause}. Check the network, HTTPS_PROXY and SSL_CERT_FILE."
            ) from None
        except (httpx.TransportError, OSError) as error:
            # Only the kind: the text of a protocol error can quote a header.
            raise errors.Interrupted(
                f"The connection to {self.host} broke before the answer ended ({type(error).__name__})."
            ) from None


class Stream:
    """An answer whose body is still arriving."""

    def __init__(self, response: httpx.Response, deadline: Deadline, limit: int) -> None:
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self._raw = response.aiter_raw()
        self._deadline = deadline
        self._limit = limit

    async def chunks(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._decoded():
            size += len(chunk)
            if size > self._limit:
                raise self._bad(f"is larger than {_format_size(self._limit)}")
            yield chunk

    async def events(self) -> AsyncIterator[bytes]:
        """The data of each server-sent event."""
        parser = SseParser()
        async for chunk in self.chunks():
            for event in parser.feed(chunk):
                yield event

    async def read(self) -> bytes:
        chunks = [chunk async for chunk in self.chunks()]
        if len(chunks) > _MANY_CHUNKS:
            return await asyncio.to_thread(b"".join, chunks)
        return b"".join(chunks)

    async def _next(self) -> bytes | None:
        async with self._deadline.waiting():
            return await anext(self._raw, None)

    async def _decoded(self) -> AsyncIterator[bytes]:
        # Not left to httpx, which inflates a whole chunk before anything can count it.
        coding = codings.normalized(self.headers.get("content-encoding", ""))
        try:
            decoder = codings.Decoder(coding, max(self._limit, 2**20)) if coding else None
            while (data := await self._next()) is not None:
                yield decoder.feed(data) if decoder else data
        except Uneditable as error:
            raise self._bad(f"cannot be read: {error}") from None
        if decoder and not decoder.finished:
            raise self._bad("was cut short")

    def _bad(self, fault: str) -> errors.BadAnswer:
        message = f"The answer from {self._deadline.host} {fault}."
        return errors.BadAnswer(message, status=self.status, headers=self.headers)


def _format_size(size: int) -> str:
    if size >= 2**20:
        return f"{size / 2**20:g} MiB"
    return f"{size / 2**10:g} KiB"
