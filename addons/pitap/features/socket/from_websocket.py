"""Carries the turns that pi sends on a WebSocket, by being the server at the other end of it.

The relay in front edits, admits and records each turn, as it does on any socket.
"""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from mitmproxy import http
from websockets.frames import CloseCode, Opcode
from websockets.utils import accept_key

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.features.native.service import Native
from pitap.features.socket.delivery import NOT_FOUND, Delivery
from pitap.features.socket.errors import NotCarried, TooLarge
from pitap.features.socket.history import History, WholeRequest
from pitap.features.socket.self_check import SelfCheck, may_blame_the_socket
from pitap.features.socket.session_socket import SessionSocket, Sockets
from pitap.features.socket.upgrade import Upgrade
from pitap.proxy.connection import Connection
from pitap.proxy.handshake import Handshake
from pitap.proxy.mitm import flows
from pitap.proxy.own_answers import end_to_end, response_head
from pitap.proxy.requests import error_json
from pitap.wire import frames
from pitap.wire.frames import Message
from pitap.wire.payload import MAX_BODY, Payload

_NOT_FOUND_EVENT = error_json(NOT_FOUND, "pitap: the previous response is gone; send the whole input.")


async def carry_socket(hub: Hub, flow: http.HTTPFlow, handshake: Handshake) -> PiSocket | None:
    """Answer pi's handshake, once the session's own socket is open. Otherwise leave the flow as it is."""
    origin = handshake.origin
    key = flow.request.headers.get("sec-websocket-key")
    session = hub.sessions.get(origin.session)
    # No frame has named a model yet, so the last known is used.
    model = (session and session.model) or "unknown"
    # With the other logins pi has no WebSocket, so this would be an extension's.
    if not (key and origin.session and origin.login == "codex"):
        return None
    if not hub.service(Native).is_on("websocket", origin, model):
        return None
    socket = hub.service(Sockets).of(origin.session)
    if socket.is_busy or socket.needs_relay or socket.takes_detour():
        return None
    upgrade = Upgrade.of(origin, flow.request.path, flow.request.headers.items(multi=True))
    socket.is_busy = True
    try:
        await socket.warmed()
        earlier_upstream = socket.upstream
        # The request that follows will ping, and a ping now would cost a second round trip.
        upstream = socket.open_for(upgrade) or await socket.connect(upgrade)
    except OSError as error:
        hub.service(SelfCheck).note_no_socket(socket, origin, error)
        return None
    finally:
        socket.is_busy = False
    headers = {"upgrade": "websocket", "connection": "Upgrade", "sec-websocket-accept": accept_key(key)}
    # An older socket's headers are out of date.
    if upstream is not earlier_upstream:
        headers |= end_to_end(upstream.headers)
    # Each turn brings the routing hint that it needs, if any.
    if handshake.hint:
        upgrade = upgrade.with_headers({handshake.hint.field: handshake.hint.before})
    pi_socket = PiSocket(hub, origin.session, upgrade, headers)
    flows.serve_with(flow, pi_socket.serve)
    return pi_socket


@dataclass
class _Turn:
    """A turn that the relay has admitted."""

    live: LiveTurn
    payload: Payload
    # Those that a new socket needs for it.
    headers: dict[str, str]


class _HangUp(Exception):
    """Ends pi's connection, after a close frame with this content if there is any."""

    def __init__(self, farewell: bytes | None = None) -> None:
        self.farewell = farewell


class PiSocket:
    """The server's end of one WebSocket of pi's."""

    def __init__(self, hub: Hub, session_id: str, upgrade: Upgrade, headers: dict[str, str]) -> None:
        self._hub = hub
        self._sockets = hub.service(Sockets)
        self._session_id = session_id
        self._upgrade = upgrade
        self._response_headers = headers
        self._announced: deque[_Turn] = deque()
        self._arrived: asyncio.Queue[_Turn] = asyncio.Queue()
        # What pi takes the service to remember on this socket.
        self._history: History | None = None

    def suits(self, draft: Draft) -> bool:
        """Whether a request can go on this socket. If not, pi is made to open another."""
        socket = self._sockets.of(self._session_id)
        if not _is_plain(draft.payload):
            socket.needs_relay = True
        if socket.needs_relay or not self._hub.service(Native).is_on("websocket", draft.origin, draft.model):
            return False
        return self._whole_request(draft.payload) is not None

    def expect(self, live: LiveTurn, draft: Draft | None) -> None:
        """Take the turn whose message the relay is about to pass on."""
        payload = live.exchange.payload
        if payload and _is_plain(payload):
            self._announced.append(_Turn(live, payload, draft.headers if draft else {}))

    async def serve(self, connection: Connection) -> None:
        try:
            await connection.reader.readuntil(b"\r\n\r\n")
            connection.write(response_head(101, self._response_headers))
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._answer_turns(connection))
                await self._read(connection)
        except* _HangUp as ended:
            hang_up = ended.exceptions[0]
            if isinstance(hang_up, _HangUp) and hang_up.farewell is not None:
                connection.write(frames.frame(hang_up.farewell, opcode=Opcode.CLOSE))
        except* EOFError, OSError:
            pass
        finally:
            # pi's summaries come under a session id that it never uses again.
            if self._history and "prompt_cache_key" not in self._history.options:
                self._sockets.drop(self._session_id)

    async def _read(self, connection: Connection) -> None:
        reader = frames.MessageReader(MAX_BODY)
        with suppress(OSError):
            while not reader.failure and (data := await connection.read()):
                for message in reader.feed(data):
                    self._take(message, connection)
        raise _HangUp

    def _take(self, message: Message, connection: Connection) -> None:
        if message.opcode == Opcode.CLOSE:
            raise _HangUp(message.data)
        if message.opcode == Opcode.PING:
            connection.write(frames.frame(message.data, opcode=Opcode.PONG))
        elif self._announced and self._announced[0].payload.body == message.data:
            self._arrived.put_nowait(self._announced.popleft())
        elif message.opcode != Opcode.PONG:
            # pi sends no such message, so an extension has.
            self._sockets.of(self._session_id).needs_relay = True
            raise _HangUp(CloseCode.SERVICE_RESTART.to_bytes(2))

    async def _answer_turns(self, connection: Connection) -> None:
        while True:
            await self._answer(await self._arrived.get(), connection)

    def _whole_request(self, payload: Payload) -> WholeRequest | None:
        """What a message stands for. None if it continues a response that is not this socket's last."""
        request = WholeRequest.of(payload)
        previous = payload.text("previous_response_id")
        if previous is None:
            return request
        if self._history and self._history.response_id == previous:
            return self._history.followed_by(request)
        return None

    async def _answer(self, turn: _Turn, connection: Connection) -> None:
        request = self._whole_request(turn.payload)
        if request is None:
            connection.write(frames.frame(_NOT_FOUND_EVENT))
            return
        socket = self._sockets.of(self._session_id)
        is_borrowed = socket.is_busy
        if is_borrowed:
            socket = SessionSocket(self._hub)
        upgrade = self._upgrade.with_headers(turn.headers)
        delivery = Delivery(self._hub, socket, upgrade, request, turn.live.exchange)
        try:
            if await self._start(turn, socket, delivery):
                await self._pass_on(delivery, connection)
            else:
                connection.write(frames.frame(_NOT_FOUND_EVENT))
        except NotCarried as reason:
            # As after any failure before the first event, pi sends the request over HTTP, unseen.
            turn.live.exchange.notes.append(f"not sent: {reason}")
            turn.live.close("proxy", error="too_large" if isinstance(reason, TooLarge) else "no_websocket")
            raise _HangUp from None
        finally:
            delivery.release()
            if is_borrowed:
                socket.hang_up()

    async def _start(self, turn: _Turn, socket: SessionSocket, delivery: Delivery) -> bool:
        """Send the request, and say whether there is an answer. If not, pi has to send its whole input."""
        await delivery.start()
        pi_continued = "previous_response_id" in turn.payload.members
        went_as_it_came = pi_continued == (delivery.continued is not None)
        if went_as_it_came or not (delivery.failure and may_blame_the_socket(delivery.failure)):
            return True
        delivery.withdraw()
        if pi_continued:
            socket.note_failure()
            return False
        self._hub.service(SelfCheck).note_second_try(delivery.exchange)
        await delivery.start()
        return True

    async def _pass_on(self, delivery: Delivery, connection: Connection) -> None:
        async for events in delivery.events():
            # pi's next request may arrive as soon as this is written.
            self._history = delivery.history or self._history
            connection.write(b"".join(frames.frame(event.data) for event in events))
            await connection.drain()
        if not delivery.is_whole:
            farewell = delivery.upstream.farewell if delivery.upstream else None
            raise _HangUp(farewell.data if farewell else None)


def _is_plain(payload: Payload) -> bool:
    """Whether it is a request of the kind that pi itself sends."""
    return "stream_id" not in payload.members and bool(payload.items("input"))
