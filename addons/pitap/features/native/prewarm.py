"""Opens a session's WebSocket, and has the service prepare for it, before the first prompt is typed."""

import asyncio
from contextlib import suppress

import msgspec

from pitap.app.backend import Backend
from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.features.native.carrier import Carrier
from pitap.features.native.continuation import Chain
from pitap.features.native.service import Native
from pitap.features.native.session_socket import CarriedAnswer, SessionSocket
from pitap.features.native.upstream_socket import Headers, UpstreamSocket
from pitap.proxy.requests import Outgoing
from pitap.util.errors import PitapError
from pitap.util.fields import name
from pitap.wire import redact
from pitap.wire.identity import Identity
from pitap.wire.payload import Payload
from pitap.wire.rejections import Failure
from pitap.wire.turn import Origin

_PATH = "/v1/responses"
# A prompt that comes meanwhile waits for the prewarm, so this is the most that it can lose.
_TIMEOUT_SECONDS = 3


class Prewarm:
    """Warms the socket of each session that wants it."""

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
        if session.host in self._hub.settings.get().proxy.pass_through:
            return
        socket = self._carrier.socket_of(session.id)
        is_warming = socket.warming and not socket.warming.done()
        if not (socket.upstream or socket.holder or is_warming or socket.paused):
            socket.warming = self._hub.spawn(self._warm(socket, origin, session.model), "prewarm")

    async def _warm(self, socket: SessionSocket, origin: Origin, model: str | None) -> None:
        body = {"type": "response.create", "model": model, "store": False, "stream": True, "input": ()}
        payload = Payload(msgspec.json.encode(body | {"prompt_cache_key": origin.session, "generate": False}))
        # With no login, no network or no budget left, it is for the first turn to say so.
        with suppress(PitapError, OSError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                # Starts after the caller has returned, which may be in the middle of an edit.
                await asyncio.sleep(0)
                request = Outgoing(origin, payload)
                await request.admit(self._hub)
                draft = request.edited(self._hub).draft
                if not draft or not draft.editable:
                    return
                identity = draft.session.caller() if draft.session else Identity.own()
                credential = await self._hub.service(Backend).credentials.of(identity, origin.login)
                headers = [*credential.headers().items(), ("session-id", origin.session or "")]
                upstream = await self._carrier.connect(socket, origin, _PATH, headers)
                # The ChatGPT sign-in could not continue from the answer, and a waiting prompt gains nothing.
                if origin.login == "api_key" and not socket.holder:
                    await self._prepare(socket, upstream, draft, headers)

    async def _prepare(
        self, socket: SessionSocket, upstream: UpstreamSocket, draft: Draft, headers: Headers
    ) -> None:
        origin = draft.origin
        request = draft.result()
        url = f"wss://{origin.host}{_PATH}"
        live = Outgoing(origin, request, draft).begin(self._hub, url, redact.headers(headers))
        answer = CarriedAnswer(socket, upstream, Chain(request.members, []), live.exchange)
        try:
            await upstream.send(await upstream.pack(request.body))
            answer.first_messages = await upstream.receive()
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
