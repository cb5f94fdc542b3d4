"""Carries the turns that pi sends over HTTP, and gives pi the answer that HTTP would have.

Until the answer has begun the flow is untouched, so falling back is a matter of leaving it so.
"""

import asyncio
from collections.abc import AsyncGenerator

import msgspec
from mitmproxy import http

from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.features.native import lite
from pitap.features.native.items import members_of, short_value
from pitap.features.native.service import Native
from pitap.features.socket.delivery import Delivery
from pitap.features.socket.errors import NotCarried
from pitap.features.socket.history import WholeRequest
from pitap.features.socket.self_check import SelfCheck, may_blame_the_socket
from pitap.features.socket.session_socket import SessionSocket, Sockets
from pitap.features.socket.upgrade import Upgrade
from pitap.proxy.own_answers import answer_with, end_to_end
from pitap.util.fields import member, parse_object
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange

_CLIENT_CHECK_SECONDS = 0.1
# pi refreshes the prompt cache by repeating a request with the least output that the API allows.
_LEAST_OUTPUT_TOKENS = 16
_NOT_FOR_A_SOCKET = ("previous_response_id", "conversation", "background", "type", "stream_id", "generate")
# What an error event has, and the body of the same error over HTTP has not.
_ENVELOPE = ("type", "status", "status_code", "headers", "sequence_number")
_BREAKS_TO_SPACES = bytes.maketrans(b"\r\n", b"  ")


def can_carry(request: Payload) -> bool:
    """Whether it is a plain turn of a conversation, and not an aside that would break the history."""
    members = request.members
    limit = short_value(members.get("max_output_tokens"))
    return (
        short_value(members.get("stream")) is True
        and "prompt_cache_key" in members
        and bool(request.items("input"))
        and members.keys().isdisjoint(_NOT_FOR_A_SOCKET)
        # A Flex request may wait longer than a socket lasts.
        and request.text("service_tier") != "flex"
        and not (isinstance(limit, int) and limit <= _LEAST_OUTPUT_TOKENS)
    )


class SseCarrier:
    """Moves pi's HTTP turns onto their sessions' sockets."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._deliveries: dict[Exchange, Delivery] = {}
        hub.hooks.turn_ended.connect(self._release)

    async def reroute(self, flow: http.HTTPFlow, live: LiveTurn) -> None:
        """Carry the turn if it can be, and otherwise leave the flow as it is."""
        exchange = live.exchange
        payload = exchange.payload
        socket = self._free_socket(exchange)
        if not (socket and payload):
            return
        headers = flow.request.headers
        upgrade = Upgrade.of(exchange.origin, flow.request.path, headers.items(multi=True))
        request = WholeRequest.of(payload, is_lite=headers.get(lite.HEADER) == "true")
        delivery = Delivery(self._hub, socket, upgrade, request, exchange)
        self._deliveries[exchange] = delivery
        starting = self._hub.spawn(self._start(delivery), "websocket")
        while not starting.done():
            await asyncio.wait([starting], timeout=_CLIENT_CHECK_SECONDS)
            # mitmproxy tells a hook nothing of a client that hangs up.
            if not flow.client_conn.connected:
                starting.cancel()
                live.close("client")
        # From here on nothing may raise, or mitmproxy would send a request that has been sent.
        if delivery.upstream or live.ended:
            answer_with(flow, _SseAnswer(delivery))
            return
        self._release(exchange)
        _note_sent_over_http(exchange, payload, len(flow.request.raw_content or b""))

    def _free_socket(self, exchange: Exchange) -> SessionSocket | None:
        """The socket that the turn is to go on, if any."""
        origin = exchange.origin
        if not (origin.session and self._hub.service(Native).is_on("websocket", origin, exchange.turn.model)):
            return None
        if not (exchange.payload and exchange.turn.kind == "turn" and can_carry(exchange.payload)):
            return None
        socket = self._hub.service(Sockets).of(origin.session)
        if socket.is_busy:
            exchange.notes.append("sent over HTTP: the session's WebSocket is carrying another request")
            return None
        if socket.takes_detour():
            exchange.notes.append("sent over HTTP: the session's WebSocket has failed lately")
            return None
        return socket

    async def _start(self, delivery: Delivery) -> None:
        """Leaves the delivery without an upstream if the request is to go over HTTP."""
        notes = delivery.exchange.notes
        try:
            await delivery.start()
        except NotCarried as reason:
            notes.append(f"sent over HTTP: {reason}")
            return
        if delivery.failure and may_blame_the_socket(delivery.failure):
            delivery.withdraw()
            self._hub.service(SelfCheck).note_second_try(delivery.exchange)
            notes.append("sent over HTTP: the WebSocket rejected the request")

    def _release(self, exchange: Exchange) -> None:
        delivery = self._deliveries.pop(exchange, None)
        if delivery:
            delivery.release()


def _note_sent_over_http(exchange: Exchange, payload: Payload, body_bytes: int) -> None:
    """Record a turn that goes as it came, perhaps after an attempt that was wasted."""
    turn = exchange.turn
    if turn.saved_bytes is None:
        return
    wasted_bytes = turn.sent_bytes or 0
    turn.transport = "sse"
    turn.continued = False
    turn.request_bytes = len(payload.body)
    turn.sent_bytes = wasted_bytes + body_bytes
    turn.saved_bytes = -wasted_bytes


class _SseAnswer:
    """An answer that is arriving on a socket, in the form that it would have had over HTTP."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self.status = 200
        self.headers: dict[str, str] = {}
        # An older socket's headers are out of date. The Codex quota in any is not that of this turn's model.
        if delivery.upstream and delivery.is_new_socket and delivery.exchange.origin.login != "codex":
            self.headers |= end_to_end(delivery.upstream.headers)
        self.headers["content-type"] = "text/event-stream; charset=utf-8"
        failure = delivery.failure
        if failure and failure.status and 400 <= failure.status < 600:
            self.status = failure.status
            self.headers = end_to_end(member(parse_object(delivery.error_event), "headers"))
            self.headers["content-type"] = "application/json"
            delivery.release()

    async def body(self) -> AsyncGenerator[bytes]:
        """The HTTP body. Raises EOFError if the socket closes before the final event."""
        if self.status != 200:
            members = members_of(self._delivery.error_event)
            yield msgspec.json.encode({key: raw for key, raw in members.items() if key not in _ENVELOPE})
            return
        async for events in self._delivery.events():
            # In JSON a line break can only be white space.
            yield b"".join(
                b"event: %s\ndata: %s\n\n" % (event.type.encode(), event.data.translate(_BREAKS_TO_SPACES))
                for event in events
            )
        if not self._delivery.is_whole:
            raise EOFError
