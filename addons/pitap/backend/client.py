"""The one HTTP client of pitap's own calls. It never retries, follows no redirect and keeps no cookie."""

import asyncio
import contextvars
import io
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import anyio
import httpx

from pitap.backend import errors
from pitap.backend.credentials import Credential, Credentials
from pitap.backend.network import Network
from pitap.backend.refusals import error_for
from pitap.backend.routes import Route
from pitap.backend.transports import Transports
from pitap.core import codings
from pitap.core.errors import Uneditable
from pitap.core.sse import SseParser
from pitap.core.text import format_duration, plain
from pitap.core.wire import CODEX_HOST, is_openai_host

_PIECE = 2**18
_LONGEST_ERROR = 2**16
_CONNECT_TIMEOUT = 15

# Told of every answer: the credential, the headers, and the `error` object if it failed.
Observer = Callable[[Credential, Mapping[str, str], Mapping[str, Any]], None]


class Options(TypedDict, total=False):
    # The body, as one of: a JSON value; bytes; a multipart form of (file name, content, media type).
    # Within `json`, bytes stand for a string that needs no escaping, such as base64.
    json: Any
    content: bytes
    files: Mapping[str, tuple[str, bytes, str]]
    # Text fields beside `files`.
    fields: Mapping[str, str]
    headers: Mapping[str, str]
    # Seconds for the whole call, the answer's last byte included. Default 30.
    timeout: float
    # Bytes of the answer, after decompression. Default 4 MiB.
    limit: int
    # False keeps the service's own text out of errors.
    quote_errors: bool


@dataclass(frozen=True)
class Answer:
    host: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    async def json(self) -> dict[str, Any]:
        try:
            large = len(self.body) > _PIECE
            value = await asyncio.to_thread(json.loads, self.body) if large else json.loads(self.body)
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict):
            message = f"The answer from {self.host} is not a JSON object. Try again later."
            raise errors.BadAnswer(message, status=self.status, headers=self.headers)
        return value


class _Deadline:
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
            span = format_duration(self._seconds) if self._seconds >= 60 else f"{self._seconds:g}s"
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

    def __init__(self, response: httpx.Response, deadline: _Deadline, limit: int) -> None:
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
                unit, unit_name = (2**20, "MiB") if self._limit >= 2**20 else (2**10, "KiB")
                raise self._bad(f"is larger than {self._limit / unit:g} {unit_name}")
            yield chunk

    async def events(self) -> AsyncIterator[bytes]:
        """The data of each server-sent event."""
        parser = SseParser()
        async for chunk in self.chunks():
            for event in parser.feed(chunk):
                yield event

    async def read(self) -> bytes:
        chunks = [chunk async for chunk in self.chunks()]
        return await asyncio.to_thread(b"".join, chunks) if len(chunks) > 32 else b"".join(chunks)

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


class Client:
    """Making one loads the trusted roots, which is slow: in the daemon, do it in a thread."""

    def __init__(self, credentials: Credentials, network: Network, observer: Observer | None = None) -> None:
        self.credentials = credentials
        self._observer = observer
        self._transports = Transports(network)

    async def request(
        self, method: str, url: str, credential: Credential, **options: Unpack[Options]
    ) -> Answer:
        """A whole answer with a 2xx status, or else a BackendError. Cancelling closes the connection."""
        async with self.stream(method, url, credential, **options) as stream:
            return Answer(httpx.URL(url).host, stream.status, stream.headers, await stream.read())

    @asynccontextmanager
    async def stream(
        self, method: str, url: str, credential: Credential, **options: Unpack[Options]
    ) -> AsyncIterator[Stream]:
        """Like `request`, but gives the answer as soon as its headers are in."""
        target = httpx.URL(url)
        _check_destination(target, credential)
        deadline = _Deadline(target.host, options.get("timeout", 30))
        request = await _build(method, target, credential, options)
        response = await self._send(request, credential.route, deadline)
        try:
            if not response.is_success:
                body = b""
                # The status says enough when the body is unreadable.
                with suppress(errors.BackendError):
                    body = await Stream(response, deadline, _LONGEST_ERROR).read()
                quote = options.get("quote_errors", True)
                error = error_for(
                    target.host, credential, response.status_code, response.headers, body, quote
                )
                self._observe(credential, response, error.error)
                raise error
            self._observe(credential, response, {})
            yield Stream(response, deadline, options.get("limit", 4 * 2**20))
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._transports.close()

    async def _send(self, request: httpx.Request, route: Route, deadline: _Deadline) -> httpx.Response:
        transport = await self._transports.get(route, request.url)
        unreachable = self.credentials.callers.unreachable
        try:
            async with deadline.waiting():
                response = await transport.handle_async_request(request)
        except errors.Unreachable, errors.TimedOut:
            unreachable.add(route)
            raise
        unreachable.discard(route)
        return response

    def _observe(self, credential: Credential, response: httpx.Response, error: Mapping[str, Any]) -> None:
        if self._observer:
            self._observer(credential, response.headers, error)


def prepared(credentials: Credentials, observer: Observer | None = None) -> Client:
    """A client whose first call imports nothing more. For a thread that has no event loop."""
    # This loads anyio's backend. In the caller's context anyio would believe that it is running already.
    contextvars.Context().run(anyio.run, anyio.sleep, 0)
    return Client(credentials, Network(), observer)


def _check_destination(url: httpx.URL, credential: Credential) -> None:
    kind = "codex" if url.host == CODEX_HOST else "openai" if is_openai_host(url.host) else None
    suits = {"codex": ("codex",), "openai": ("chatgpt", "api_key"), None: (None,)}[kind]
    if url.scheme != "https" or credential.login not in suits:
        raise errors.LoginError(f"pitap does not send this credential to {url.scheme}://{url.host}.")


async def _build(method: str, url: httpx.URL, credential: Credential, options: Options) -> httpx.Request:
    headers = httpx.Headers({"Accept": "application/json"})
    content: bytes | AsyncIterator[bytes] | None = options.get("content")
    if "json" in options:
        pieces = await asyncio.to_thread(list, _encode(options["json"]))
        size = sum(map(len, pieces))
        content = b"".join(pieces) if size <= _PIECE else _one_by_one(pieces)
        headers.update({"Content-Type": "application/json", "Content-Length": str(size)})
    headers.update(options.get("headers", {}))
    headers.update({"Accept-Encoding": "gzip", **credential.headers()})
    return httpx.Request(
        method,
        url,
        headers=headers,
        content=content,
        files={
            key: (name, io.BytesIO(data), kind)
            for key, (name, data, kind) in options.get("files", {}).items()
        },
        data=options.get("fields"),
        extensions={"timeout": {"connect": _CONNECT_TIMEOUT}},
    )


async def _one_by_one(pieces: list[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece


def _encode(value: Any) -> Iterator[bytes]:
    """JSON in small steps: one call on a 50 MB string would hold the GIL, and with it the event loop."""
    if isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + json.dumps(str(key)).encode() + b":"
            yield from _encode(item)
        yield b"}"
    elif isinstance(value, list | tuple) and value:
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _encode(item)
        yield b"]"
    elif isinstance(value, bytes):
        yield b'"'
        for start in range(0, len(value), _PIECE):
            yield value[start : start + _PIECE]
        yield b'"'
    elif isinstance(value, str) and len(value) > _PIECE:
        yield b'"'
        for start in range(0, len(value), _PIECE):
            yield json.dumps(value[start : start + _PIECE])[1:-1].encode()
        yield b'"'
    else:
        yield json.dumps(value, allow_nan=False).encode()
