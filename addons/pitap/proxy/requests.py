"""Turns a client's request into the one that goes upstream, the same way for both transports."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass

from pitap.app.hub import Hub
from pitap.app.turns import LiveTurn, Turns
from pitap.core.draft import Draft
from pitap.core.errors import Uneditable
from pitap.core.payload import MAX_BODY, Payload
from pitap.core.turn import Origin

# Compressing more than this would hold up other streams for a millisecond.
_INLINE = 128 * 1024


async def squeeze[T](size: int, work: Callable[..., T], *args: object) -> T:
    """Run a codec, in a thread if the data is large. Codecs release the GIL."""
    return await asyncio.to_thread(work, *args) if size > _INLINE else work(*args)


def read(body: bytes) -> Payload:
    if len(body) > MAX_BODY:
        raise Uneditable(f"the body is larger than {MAX_BODY // 2**20} MiB")
    return Payload(body)


@dataclass
class Outgoing:
    """A request on its way. With no draft, it is going exactly as it came."""

    origin: Origin
    payload: Payload | None = None
    draft: Draft | None = None
    note: str | None = None

    @classmethod
    def untouched(cls, hub: Hub, origin: Origin, payload: Payload | None, cause: Exception) -> Outgoing:
        if isinstance(cause, Uneditable):
            hub.faults.report("uneditable request", cause)
            return cls(origin, payload, note=f"forwarded untouched: {cause}")
        hub.faults.report("edit", cause)
        return cls(origin, payload, note="an edit failed, so the request went as it came; see `pitap status`")

    def begin(self, hub: Hub, url: str, headers: list[tuple[str, str]]) -> LiveTurn:
        live = hub.service(Turns).begin(
            self.draft.origin if self.draft else self.origin, self.payload, self.draft
        )
        live.exchange.url, live.exchange.request_headers = url, headers
        if self.note:
            live.exchange.notes.append(self.note)
        live.announce()
        return live


def error_json(code: str, message: str) -> bytes:
    """An error of pitap's own, in a form that is valid as an HTTP body and as a WebSocket event."""
    error = {"type": "invalid_request_error", "code": code, "message": message}
    return json.dumps({"type": "error", "status": 400, "error": error}).encode()
