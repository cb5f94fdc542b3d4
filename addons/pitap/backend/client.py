"""The one HTTP client of pitap's own calls. It never retries, follows no redirect and keeps no cookie."""

import contextvars
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Unpack

import anyio
import httpx

from pitap.backend import copies, errors
from pitap.backend.bodies import Options, build_request
from pitap.backend.credentials import Credential, Credentials
from pitap.backend.refusals import error_for
from pitap.backend.streams import Answer, Deadline, Stream
from pitap.backend.transports import Transports
from pitap.wire.hosts import CODEX_HOST, is_openai_host
from pitap.wire.routes import Route

_LONGEST_ERROR = 2**16
_TIMEOUT_SECONDS = 30
_LONGEST_ANSWER = 4 * 2**20

# Told of every answer: the credential, the headers, and the `error` object if it failed.
Observer = Callable[[Credential, Mapping[str, str], Mapping[str, Any]], None]


class Client:
    """Sends each call with its credential, by that credential's route."""

    def __init__(self, credentials: Credentials, observer: Observer | None = None) -> None:
        self.credentials = credentials
        self._observer = observer
        self._transports = Transports()

    async def request(
        self, method: str, url: str, credential: Credential, **options: Unpack[Options]
    ) -> Answer:
        """A whole answer with a 2xx status, or else a BackendError. Cancelling closes the connection."""
        async with self.stream(method, url, credential, **options) as stream:
            body = await stream.read()
        copies.note_answer(url, body)
        return Answer(httpx.URL(url).host, stream.status, stream.headers, body)

    @asynccontextmanager
    async def stream(
        self, method: str, url: str, credential: Credential, **options: Unpack[Options]
    ) -> AsyncIterator[Stream]:
        """Like `request`, but gives the answer as soon as its headers are in."""
        target = httpx.URL(url)
        _check_destination(target, credential)
        deadline = Deadline(target.host, options.get("timeout", _TIMEOUT_SECONDS))
        request = await build_request(method, target, credential, options)
        response = await self._send(request, credential.route, deadline)
        try:
            copies.note_call(url, request, response)
            if not response.is_success:
                body = b""
                # The status says enough when the body is unreadable.
                with suppress(errors.BackendError):
                    body = await Stream(response, deadline, _LONGEST_ERROR).read()
                copies.note_answer(url, body)
                quote = options.get("quote_errors", True)
                error = error_for(
                    target.host, credential, response.status_code, response.headers, body, quote
                )
                self._observe(credential, response, error.error)
                raise error
            self._observe(credential, response, {})
            yield Stream(response, deadline, options.get("limit", _LONGEST_ANSWER))
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._transports.close()

    async def _send(self, request: httpx.Request, route: Route, deadline: Deadline) -> httpx.Response:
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
    return Client(credentials, observer)


def _check_destination(url: httpx.URL, credential: Credential) -> None:
    """Refuse to send a credential to a host that it is not meant for."""
    if url.host == CODEX_HOST:
        suits = credential.login == "codex"
    elif is_openai_host(url.host):
        suits = credential.login in ("chatgpt", "api_key")
    else:
        suits = credential.login is None
    if url.scheme != "https" or not suits:
        raise errors.LoginError(f"pitap does not send this credential to {url.scheme}://{url.host}.")
