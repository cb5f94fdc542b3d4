"""Turns a client's request into the one that goes upstream, the same way for both transports."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mitmproxy import http

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.turns import Turns
from pitap.util.errors import Uneditable
from pitap.util.fields import name
from pitap.wire import codings, redact
from pitap.wire.payload import MAX_BODY, Payload
from pitap.wire.turn import Change, Origin

REFUSED = "pitap_refused"
# Compressing more than this would hold up other streams for a millisecond.
_INLINE_BYTES = 128 * 1024
_TOO_LARGE = f"the body is larger than {MAX_BODY // 2**20} MiB"
_MODEL_FIELD = re.compile(rb'; name="model"\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([!-~]{1,100})\r\n')


async def run_codec[T](size: int, work: Callable[..., T], *args: object) -> T:
    """Run a codec, in a thread if the data is large. Codecs release the GIL."""
    if size > _INLINE_BYTES:
        return await asyncio.to_thread(work, *args)
    return work(*args)


@dataclass
class Outgoing:
    """A request on its way. With no draft, it is going exactly as it came."""

    origin: Origin
    payload: Payload | None = None
    draft: Draft | None = None
    note: str | None = None
    # The model, where something other than a JSON body names it.
    model: str | None = None

    @classmethod
    async def read(cls, hub: Hub, origin: Origin, body: Awaitable[bytes]) -> Outgoing:
        """Parse a request, and get ready to decide on it. If it cannot be read, it has no payload."""
        outgoing = cls(origin)
        try:
            content = await body
            if len(content) > MAX_BODY:
                raise Uneditable(_TOO_LARGE)
            outgoing.payload = Payload(content)
        except Exception as error:
            outgoing = outgoing.untouched(hub, error)
        return outgoing

    async def prepare(self, hub: Hub) -> None:
        """Find the session, and let the hooks fetch what they need to edit and admit."""
        turns = hub.service(Turns)
        self.origin = turns.locate(self.origin, self.payload)
        await turns.prepare(self.origin)

    async def admit(self, hub: Hub) -> None:
        """Put the request to the gate without starting a turn. Raises Refused."""
        await self.prepare(hub)
        hub.service(Turns).admit(self.origin)

    def edited(self, hub: Hub) -> Outgoing:
        """The request with its edits, or as it is if one of them fails."""
        if not self.payload:
            return self
        try:
            draft = hub.service(Turns).draft(self.origin, self.payload)
            return Outgoing(self.origin, draft.result(), draft)
        except Exception as error:
            return self.untouched(hub, error)

    def untouched(self, hub: Hub, cause: Exception) -> Outgoing:
        """The request as it is, with the reason reported and noted."""
        if isinstance(cause, Uneditable):
            hub.faults.report("uneditable request", cause)
            note = f"forwarded untouched: {cause}"
        else:
            hub.faults.report("edit", cause)
            note = "an edit failed, so the request went as it came; see `pitap status`"
        return Outgoing(self.origin, self.payload, note=note)

    @property
    def new_body(self) -> bytes | None:
        """The body to send, if it differs from the client's."""
        if self.payload and self.draft and self.draft.updates:
            return self.payload.body
        return None

    def begin(self, hub: Hub, url: str, headers: list[tuple[str, str]], *, gone: bool = False) -> LiveTurn:
        """Pass the gate and start the turn. Raises Refused, unless the request is `gone` already."""
        live = hub.service(Turns).begin(self.origin, self.payload, self.draft, gone=gone)
        exchange = live.exchange
        exchange.url = url
        exchange.request_headers = headers
        exchange.turn.model = exchange.turn.model or self.model
        if self.note:
            exchange.notes.append(self.note)
        live.announce()
        return live


async def edit_http(hub: Hub, origin: Origin, request: http.Request) -> Outgoing:
    """Edit a request in place. All is built first and assigned last, so that a failure leaves it whole."""
    coding = request.headers.get("content-encoding", "")
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        field = _MODEL_FIELD.search(request.raw_content or b"")
        original = Outgoing(origin, model=name(field[1].decode()) if field else None)
    else:
        original = await Outgoing.read(hub, origin, _decoded(request.raw_content, coding))
    await original.prepare(hub)
    outgoing = original.edited(hub)
    if body := outgoing.new_body:
        try:
            request.raw_content = await _encoded(body, coding)
        except Exception as error:
            return original.untouched(hub, error)
        if "content-length" in request.headers:
            request.headers["content-length"] = str(len(request.raw_content))
    if outgoing.draft:
        _set_headers(request, outgoing.draft)
    return outgoing


async def _decoded(body: bytes | None, coding: str) -> bytes:
    if body is None:
        raise Uneditable(_TOO_LARGE)
    if known := codings.normalized(coding):
        return await run_codec(2 * len(body), codings.decode, body, known, MAX_BODY)
    return body


async def _encoded(body: bytes, coding: str) -> bytes:
    if known := codings.normalized(coding):
        return await run_codec(len(body), codings.encode, body, known)
    return body


def _set_headers(request: http.Request, draft: Draft) -> None:
    for header, value in draft.headers.items():
        before = request.headers.get(header)
        if before != value:
            draft.changes.append(Change(header, before, value))
            request.headers[header] = value


def redacted(request: http.Request) -> tuple[str, list[tuple[str, str]]]:
    """The URL and the headers, with their secrets masked."""
    return redact.url(request.url), redact.headers(request.headers.items(multi=True))


def error_json(code: str, message: str, **members: object) -> bytes:
    """An error of pitap's own, in a form that is valid as an HTTP body and as a WebSocket event."""
    error = {"type": "invalid_request_error", "code": code, "message": message}
    return json.dumps({"type": "error", "status": 400, "error": error, **members}).encode()
