"""Opens a session's WebSocket, and has the service prepare for it, before the first prompt is typed."""

import asyncio
import time
from contextlib import suppress

import msgspec

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.native import Native
from pitap.core import redact
from pitap.core.draft import Draft
from pitap.core.errors import PitapError
from pitap.core.loose import name
from pitap.core.native.continuation import Chain
from pitap.core.native.rejections import Failure
from pitap.core.payload import Payload
from pitap.core.session import Session
from pitap.core.turn import Origin
from pitap.proxy.carrier import Carrier
from pitap.proxy.line import Carried, Line
from pitap.proxy.requests import Outgoing
from pitap.proxy.upstream_socket import Headers, UpstreamSocket

_PATH = "/v1/responses"
# A prompt that comes meanwhile waits for the prewarm, so this is the most that it can lose.
_PATIENCE = 3


class Prewarm:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._carrier = hub.service(Carrier)

    def follow(self, session: Session) -> None:
        """Call when a session has attached, changed its model or left."""
        if not (session.attached and session.host and session.login and name(session.id)):
            self._carrier.drop(session.id)
            return
        origin = Origin(session.host, session.login, "pi", "websocket", None, session.id, session.project)
        if not self._hub.service(Native).is_on("prewarm", origin, session.model):
            return
        line = self._carrier.line(session.id)
        taken = line.socket or line.holder or (line.warming and not line.warming.done())
        untouched = session.host in self._hub.settings.get().proxy.pass_through
        if not (taken or untouched or time.monotonic() < line.paused_until):
            line.warming = self._hub.spawn(self._warm(line, origin, session.model), "prewarm")

    async def _warm(self, line: Line, origin: Origin, model: str | None) -> None:
        body = {"type": "response.create", "model": model, "store": False, "stream": True, "input": ()}
        payload = Payload(msgspec.json.encode(body | {"prompt_cache_key": origin.session, "generate": False}))
        # With no login, no network or no budget left, it is for the first turn to say so.
        with suppress(PitapError, OSError):
            async with asyncio.timeout(_PATIENCE):
                # Starts after the caller has returned, which may be in the middle of an edit.
                await asyncio.sleep(0)
                request = Outgoing(origin, payload)
                await request.admit(self._hub)
                draft = request.edited(self._hub).draft
                if not draft or not draft.editable:
                    return
                credential = await self._hub.service(Backend).credentials.get(origin.login)
                headers = [*credential.headers().items(), ("session-id", origin.session or "")]
                socket = await self._carrier.connect(line, origin, _PATH, headers)
                # The ChatGPT sign-in could not continue from the answer, and a waiting prompt gains nothing.
                if origin.login == "api_key" and not line.holder:
                    await self._prepare(line, socket, draft, headers)

    async def _prepare(self, line: Line, socket: UpstreamSocket, draft: Draft, headers: Headers) -> None:
        origin, request = draft.origin, draft.result()
        url = f"wss://{origin.host}{_PATH}"
        live = Outgoing(origin, request, draft).begin(self._hub, url, redact.headers(headers))
        answer = Carried(line, socket, Chain(request.members, []), live.exchange)
        try:
            await socket.send(await socket.pack(request.body))
            answer.first = await socket.receive()
            async for events in answer.events():
                for event_type, event in events:
                    live.event(event)
                    if event_type == "error" and Failure.read(event).rejects("prewarm"):
                        reason = f"{origin.host} answered that it is unsupported"
                        self._hub.service(Native).reject(origin, "prewarm", reason)
            live.close("server")
        finally:
            live.close("proxy")
            answer.release()
