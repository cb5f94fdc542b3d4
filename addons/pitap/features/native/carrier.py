"""Carries the HTTP turns of pi's `openai` models over one WebSocket for each session.

The request is sent from here. Once its first event is in, pitap answers the flow itself, so the client and
the tracker both see ordinary SSE. Until then the flow is untouched, and falling back is a matter of leaving
it so.
"""

import asyncio
import re
from collections.abc import Iterable

import msgspec
from mitmproxy import http

from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.features.native import continuation, lite
from pitap.features.native.continuation import Chain
from pitap.features.native.items import kind
from pitap.features.native.profiles import EDITS
from pitap.features.native.service import Native
from pitap.features.native.session_socket import CarriedAnswer, Identity, SessionSocket
from pitap.features.native.upstream_socket import Headers, UpgradeRefused, UpstreamSocket
from pitap.proxy.own_answers import answer_with
from pitap.wire.rejections import Failure
from pitap.wire.turn import Exchange, Origin

_MAX_SESSIONS = 64
_CLIENT_CHECK_SECONDS = 0.1
_NO_UPGRADES = (400, 404, 405, 426, 501)
# The service has forgotten the socket's state, or is done with the socket, and asks for a new one.
_START_AFRESH = ("previous_response_not_found", "websocket_connection_limit_reached")
_NOT_FOR_HANDSHAKE = re.compile(
    rf"host|connection|keep-alive|expect|(content|transfer|sec-fetch)-.*|accept(-encoding)?|{lite.HEADER}"
)
_INCIDENTAL = re.compile(r"user-agent|originator|accept-language|x-client-request-id|x-stainless-.*")


class Carrier:
    """Owns the sessions' sockets, and moves turns onto them."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._native = hub.service(Native)
        # In order of last use.
        self._sockets: dict[str, SessionSocket] = {}
        # From the first event until the turn has ended.
        self._answers: list[CarriedAnswer] = []
        hub.hooks.turn_ended.connect(self._release_answer)

    def socket_of(self, session: str) -> SessionSocket:
        socket = self._sockets.pop(session, SessionSocket())
        self._sockets[session] = socket
        if len(self._sockets) > _MAX_SESSIONS:
            unused = (key for key, other in self._sockets.items() if not other.holder)
            self.drop(next(unused, session))
        return socket

    def drop(self, session: str) -> None:
        """Close the session's socket and forget it, unless a turn is using it."""
        socket = self._sockets.get(session)
        if not socket or socket.holder:
            return
        del self._sockets[session]
        if socket.warming:
            socket.warming.cancel()
        socket.hang_up()

    async def reroute(self, flow: http.HTTPFlow, live: LiveTurn) -> None:
        """Carry the turn if it can be, and otherwise leave the flow as it is."""
        exchange = live.exchange
        origin = exchange.origin
        request = exchange.payload
        if not (origin.session and self._native.is_on("websocket", origin, exchange.turn.model)):
            return
        if not (request and exchange.turn.kind == "turn" and continuation.can_carry(request)):
            return
        socket = self.socket_of(origin.session)
        if socket.holder:
            exchange.notes.append("sent over HTTP: the session's WebSocket is carrying another request")
            return
        if socket.paused:
            exchange.notes.append("sent over HTTP: the session's WebSocket failed a moment ago")
            return
        members = continuation.as_frame(request, flow.request.headers.get(lite.HEADER) == "true")
        socket.holder = exchange
        answer = None
        try:
            if socket.warming:
                await asyncio.wait([socket.warming])
            answer = await self._carry(flow, live, socket, Chain(members, request.items("input")))
        finally:
            if answer is None:
                socket.free(exchange)
        if answer is None:
            return
        answer_with(flow, answer)
        if live.ended:
            answer.release()
        else:
            self._answers.append(answer)

    async def connect(
        self, socket: SessionSocket, origin: Origin, path: str, headers: Headers
    ) -> UpstreamSocket:
        """The session's open WebSocket, or a new one if that cannot serve this caller. Raises OSError."""
        identity = _identity([*headers, (":url", origin.host + path)])
        if socket.upstream and socket.upstream.usable and socket.identity == identity:
            return socket.upstream
        socket.hang_up()
        try:
            upstream = await UpstreamSocket.open(self._hub, origin.host, path, headers)
        except OSError as error:
            if isinstance(error, UpgradeRefused) and error.status in _NO_UPGRADES:
                self._native.reject(origin, "websocket", str(error))
            else:
                socket.pause()
            raise
        socket.adopt(upstream, identity)
        return upstream

    async def _carry(
        self, flow: http.HTTPFlow, live: LiveTurn, socket: SessionSocket, chain: Chain
    ) -> CarriedAnswer | None:
        """The answer, or None to send the original, which is only while nothing can have been generated."""
        exchange = live.exchange
        origin = exchange.origin
        headers = _handshake_headers(flow.request)
        for _ in range(2):
            earlier_upstream = socket.upstream
            try:
                upstream = await self.connect(socket, origin, flow.request.path, headers)
            except OSError as error:
                exchange.notes.append(f"sent over HTTP: {str(error) or 'the WebSocket upgrade timed out'}")
                return None
            shortened = None
            # The ChatGPT sign-in does not allow `previous_response_id`.
            if socket.chain and origin.login == "api_key":
                shortened = socket.chain.shortened(chain)
            message = msgspec.json.encode(shortened or chain.members)
            frame = await upstream.pack(message)
            if upstream.closed:
                continue
            answer = CarriedAnswer(socket, upstream, chain, exchange)
            if upstream is not earlier_upstream:
                answer.pass_on(upstream.headers)
            failure = await self._ask(flow, live, upstream, frame, answer)
            if failure and failure.code in _START_AFRESH:
                socket.hang_up()
                continue
            if failure and self._is_our_doing(failure, origin, socket, continued=shortened is not None):
                socket.hang_up()
                break
            if failure and failure.status:
                answer.refuse(failure.status)
            _note_carried(exchange, message, frame, continued=bool(shortened))
            return answer
        exchange.notes.append("sent over HTTP: the WebSocket turned the request down before generating")
        return None

    async def _ask(
        self,
        flow: http.HTTPFlow,
        live: LiveTurn,
        upstream: UpstreamSocket,
        frame: bytes,
        answer: CarriedAnswer,
    ) -> Failure | None:
        """Send the request and wait for the first event, which is returned if it is an error.

        It never raises, since mitmproxy would then send the request again.
        """

        async def first_event() -> Failure | None:
            await upstream.send(frame)
            answer.first_messages = await upstream.receive()
            return _opening_failure(answer.first_messages)

        waiting = self._hub.spawn(first_event(), "websocket")
        while not waiting.done():
            await asyncio.wait([waiting], timeout=_CLIENT_CHECK_SECONDS)
            # mitmproxy tells a hook nothing of a client that hangs up.
            if not waiting.done() and not flow.client_conn.connected:
                live.exchange.turn.transport = "websocket"
                live.close("client")
                waiting.cancel()
        if waiting.cancelled() or waiting.exception():
            return None
        return waiting.result()

    def _is_our_doing(self, failure: Failure, origin: Origin, socket: SessionSocket, continued: bool) -> bool:
        """Whether the request was rejected unread, in a way that it may not be over HTTP."""
        if failure.status not in (400, 404, 422) or failure.rejects_tier:
            return False
        if failure.rejects("websocket"):
            self._native.reject(origin, "websocket", f"{origin.host} answered that it is unsupported")
            return True
        if any(map(failure.rejects, EDITS)) or not (continued or failure.is_about_a_parameter):
            return False
        socket.note_failure()
        return True

    def _release_answer(self, ended: Exchange) -> None:
        for answer in [answer for answer in self._answers if answer.exchange is ended]:
            self._answers.remove(answer)
            answer.release()


def _handshake_headers(request: http.Request) -> Headers:
    headers = request.headers.items(multi=True)
    return [(name, value) for name, value in headers if not _NOT_FOR_HANDSHAKE.fullmatch(name.lower())]


def _identity(headers: Iterable[tuple[str, str]]) -> Identity:
    return frozenset((key.lower(), value) for key, value in headers if not _INCIDENTAL.fullmatch(key.lower()))


def _opening_failure(messages: list[bytes]) -> Failure | None:
    """The error that an answer opens with, if it is one that HTTP would give as a status."""
    if not messages or kind(messages[0]) != "error":
        return None
    failure = Failure.read(messages[0])
    if failure.code in _START_AFRESH or 400 <= (failure.status or 0) < 600:
        return failure
    return None


def _note_carried(exchange: Exchange, message: bytes, frame: bytes, continued: bool) -> None:
    turn = exchange.turn
    turn.transport = "websocket"
    turn.continued = continued
    turn.request_bytes = len(message)
    part = "only the new input" if continued else "the whole input"
    exchange.notes.append(f"carried over a WebSocket with {part}: {len(frame):,} bytes")
