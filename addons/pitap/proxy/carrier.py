"""Carries the HTTP turns of pi's `openai` models over one WebSocket for each session.

The request is sent from here. Once its first event is in, the flow is pointed at a route of the control
API that streams the answer, so the client and the tracker both see ordinary SSE. Until then the flow is
untouched, and falling back is a matter of leaving it so.
"""

import asyncio
import re
import secrets
import time
from collections.abc import Iterable

import msgspec
from mitmproxy import http

from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.native import Native
from pitap.core.native import continuation, lite
from pitap.core.native.continuation import Chain
from pitap.core.native.items import kind
from pitap.core.native.profiles import EDITS
from pitap.core.native.rejections import Failure
from pitap.core.turn import Exchange, Origin
from pitap.core.wire import LOCAL_HOST
from pitap.proxy.line import Carried, Line
from pitap.proxy.upstream_socket import Headers, UpgradeRefused, UpstreamSocket

_MAX_LINES = 64
_LOOK_EVERY = 0.1
_NO_UPGRADES = (400, 404, 405, 426, 501)
# The service has forgotten the socket's state, or is done with the socket, and asks for a new one.
_START_AFRESH = ("previous_response_not_found", "websocket_connection_limit_reached")
_NOT_FOR_HANDSHAKE = re.compile(
    rf"host|connection|keep-alive|expect|(content|transfer|sec-fetch)-.*|accept(-encoding)?|{lite.HEADER}"
)
_INCIDENTAL = re.compile(r"user-agent|originator|accept-language|x-client-request-id|x-stainless-.*")


class Carrier:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._native = hub.service(Native)
        self._lines: dict[str, Line] = {}
        # Answers by ticket, from the first event until the turn has ended.
        self.answers: dict[str, Carried] = {}
        hub.signals.turn_ended.connect(self._ended)

    def line(self, session: str) -> Line:
        line = self._lines[session] = self._lines.pop(session, Line())
        if len(self._lines) > _MAX_LINES:
            self.drop(next((key for key, other in self._lines.items() if not other.holder), session))
        return line

    def drop(self, session: str) -> None:
        if (line := self._lines.get(session)) and not line.holder:
            del self._lines[session]
            if line.warming:
                line.warming.cancel()
            line.hang_up()

    async def reroute(self, flow: http.HTTPFlow, live: LiveTurn) -> None:
        exchange = live.exchange
        origin, turn, request = exchange.origin, exchange.turn, exchange.payload
        if not (origin.session and self._native.is_on("websocket", origin, turn.model)):
            return
        if not (self._hub.daemon and request and turn.kind == "turn" and continuation.can_carry(request)):
            return
        line = self.line(origin.session)
        if line.holder or time.monotonic() < line.paused_until:
            cause = "is carrying another request" if line.holder else "failed a moment ago"
            exchange.notes.append(f"sent over HTTP: the session's WebSocket {cause}")
            return
        members = continuation.as_frame(request, flow.request.headers.get(lite.HEADER) == "true")
        line.holder, answer = exchange, None
        try:
            if line.warming:
                await asyncio.wait([line.warming])
            answer = await self._carry(flow, live, line, Chain(members, request.items("input")))
        finally:
            if answer is None:
                line.free(exchange)
        if answer:
            self._hand_over(flow, live, answer)

    async def _carry(self, flow: http.HTTPFlow, live: LiveTurn, line: Line, chain: Chain) -> Carried | None:
        """None if the original request is to be sent, which is only while nothing can have been generated."""
        exchange, request = live.exchange, flow.request
        origin, turn = exchange.origin, exchange.turn
        headers = [
            it for it in request.headers.items(multi=True) if not _NOT_FOR_HANDSHAKE.fullmatch(it[0].lower())
        ]
        for _ in range(2):
            known = line.socket
            try:
                socket = await self.connect(line, origin, request.path, headers)
            except OSError as error:
                exchange.notes.append(f"sent over HTTP: {str(error) or 'the WebSocket upgrade timed out'}")
                return None
            # The ChatGPT sign-in does not allow `previous_response_id`.
            shortened = line.chain.shortened(chain) if line.chain and origin.login == "api_key" else None
            message = msgspec.json.encode(shortened or chain.members)
            frame = await socket.pack(message)
            if socket.closed:
                continue
            answer = Carried(line, socket, chain, exchange)
            answer.pass_on({} if socket is known else socket.headers)
            failure = await self._ask(flow, live, socket, frame, answer)
            if failure and failure.code in _START_AFRESH:
                line.hang_up()
                continue
            if failure and self._is_our_doing(failure, origin, line, continued=shortened is not None):
                line.hang_up()
                break
            if failure and failure.status:
                answer.refuse(failure.status)
            turn.transport, turn.continued, turn.request_bytes = "websocket", bool(shortened), len(message)
            part = "only the new input" if shortened else "the whole input"
            exchange.notes.append(f"carried over a WebSocket with {part}: {len(frame):,} bytes")
            return answer
        exchange.notes.append("sent over HTTP: the WebSocket turned the request down before generating")
        return None

    async def connect(self, line: Line, origin: Origin, path: str, headers: Headers) -> UpstreamSocket:
        """The line's socket, or a new one if that cannot serve this caller. Raises OSError."""
        identity = _identity([*headers, (":url", origin.host + path)])
        if line.socket and line.socket.usable and line.identity == identity:
            return line.socket
        line.hang_up()
        try:
            socket = await UpstreamSocket.open(self._hub, origin.host, path, headers)
        except OSError as error:
            if isinstance(error, UpgradeRefused) and error.status in _NO_UPGRADES:
                self._native.reject(origin, "websocket", str(error))
            else:
                line.pause()
            raise
        line.adopt(socket, identity)
        return socket

    async def _ask(
        self, flow: http.HTTPFlow, live: LiveTurn, socket: UpstreamSocket, frame: bytes, answer: Carried
    ) -> Failure | None:
        """Send, and wait for the first event. Returns it if it is an error. Never raises, since mitmproxy
        would then send the request again."""

        async def first() -> Failure | None:
            await socket.send(frame)
            answer.first = await socket.receive()
            if not answer.first or kind(answer.first[0]) != "error":
                return None
            failure = Failure.read(answer.first[0])
            return failure if failure.code in _START_AFRESH or 400 <= (failure.status or 0) < 600 else None

        waiting = self._hub.spawn(first(), "websocket")
        # mitmproxy tells a hook nothing of a client that hangs up.
        while not (await asyncio.wait([waiting], timeout=_LOOK_EVERY))[0]:
            if not flow.client_conn.connected:
                live.exchange.turn.transport = "websocket"
                live.close("client")
                waiting.cancel()
        return None if waiting.cancelled() or waiting.exception() else waiting.result()

    def _is_our_doing(self, failure: Failure, origin: Origin, line: Line, continued: bool) -> bool:
        """Whether the request was rejected unread, in a way that it may not be over HTTP."""
        if failure.status not in (400, 404, 422):
            return False
        if failure.rejects("websocket"):
            self._native.reject(origin, "websocket", f"{origin.host} answered that it is unsupported")
            return True
        if any(map(failure.rejects, EDITS)) or not (continued or failure.is_about_a_parameter):
            return False
        line.strike()
        return True

    def _hand_over(self, flow: http.HTTPFlow, live: LiveTurn, answer: Carried) -> None:
        daemon, request, ticket = self._hub.daemon, flow.request, secrets.token_hex(16)
        assert daemon
        request.scheme, request.host, request.port = "http", "127.0.0.1", daemon.control_port
        request.method, request.path, request.raw_content = "GET", f"/carried/{ticket}", b""
        request.headers = http.Headers(host=LOCAL_HOST, authorization=f"Bearer {daemon.token}")
        if live.ended:
            answer.release()
        else:
            self.answers[ticket] = answer

    def _ended(self, exchange: Exchange) -> None:
        for ticket in [ticket for ticket, answer in self.answers.items() if answer.exchange is exchange]:
            self.answers.pop(ticket).release()


def _identity(headers: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
    return frozenset((key.lower(), value) for key, value in headers if not _INCIDENTAL.fullmatch(key.lower()))
