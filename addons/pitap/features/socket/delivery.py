"""One request's trip over its session's socket, whichever transport pi used for it."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

from websockets.frames import CloseCode

from pitap.app.hub import Hub
from pitap.features.native.items import kind
from pitap.features.socket.errors import NotCarried, TooLarge
from pitap.features.socket.history import History, Recording, WholeRequest
from pitap.features.socket.self_check import SelfCheck
from pitap.features.socket.session_socket import SessionSocket
from pitap.features.socket.upgrade import Upgrade
from pitap.features.socket.upstream_socket import UpstreamSocket, is_about_a_response
from pitap.util.fields import name
from pitap.wire.rejections import Failure
from pitap.wire.tracker import ENDINGS
from pitap.wire.turn import Exchange

NOT_FOUND = "previous_response_not_found"
# The service has forgotten the socket's state, or is done with the socket, and asks for a new one.
_START_AFRESH = (NOT_FOUND, "websocket_connection_limit_reached")
_ATTEMPTS = 2
# A rejection is judged apart, and a limit is the account's.
_SAME_EITHER_WAY = (400, 429)


class Event(NamedTuple):
    """One event of an answer: its type, and its JSON."""

    type: str
    data: bytes


class Delivery:
    """Sends a request with as little of its input as will do, and follows the answer.

    A turn holds the socket from now until its answer ends or `release` is called. A preload does not,
    so that a turn can take the socket and wait for it.
    """

    def __init__(
        self, hub: Hub, socket: SessionSocket, upgrade: Upgrade, request: WholeRequest, exchange: Exchange
    ) -> None:
        self.exchange = exchange
        # The socket that the request went out on, unless it was turned down there.
        self.upstream: UpstreamSocket | None = None
        self.is_new_socket = False
        # The history that the request continued, if it did.
        self.continued: History | None = None
        # The error that the answer opened with, as read and as it came.
        self.failure: Failure | None = None
        self.error_event = b""
        # Whether the final event has come, and the history that it left.
        self.is_whole = False
        self.history: History | None = None
        self._check = hub.service(SelfCheck)
        self._socket = socket
        self._upgrade = upgrade
        self._recording = Recording(request)
        self._opening: list[bytes] = []
        self._plain_bytes = exchange.turn.sent_bytes or 0
        self._sent_bytes = 0
        self._is_released = False
        self._holds_socket = socket.warming is not asyncio.current_task()
        if self._holds_socket:
            socket.is_busy = True

    async def start(self) -> None:
        """Send the request, and wait until the answer begins or the socket closes. Raises NotCarried."""
        if self._holds_socket:
            await self._socket.warmed()
        for _ in range(_ATTEMPTS):
            await self._attempt()
            if self.upstream and not (self.failure and self.failure.code in _START_AFRESH):
                return
            if self.failure and self.failure.code == NOT_FOUND:
                self._check.note_forgotten(self._socket, self.exchange.origin)
            self.withdraw()
        self._socket.note_failure()
        raise NotCarried("the WebSocket turned the request down before generating")

    def withdraw(self) -> None:
        """Forget an attempt that was turned down, so that the next sends the whole input."""
        self._socket.hang_up()
        self.upstream = None
        self.failure = None

    async def _attempt(self) -> None:
        earlier_upstream = self._socket.upstream
        message = self._message()
        try:
            upstream = await self._socket.connect(self._upgrade)
        except OSError as error:
            self._check.note_no_socket(self._socket, self.exchange.origin, error)
            raise NotCarried(str(error) or "the WebSocket upgrade timed out") from error
        if self.continued and upstream is not earlier_upstream:
            message = self._message()
        frame = await upstream.pack(message)
        if upstream.closed:
            return
        self.upstream = upstream
        self.is_new_socket = upstream is not earlier_upstream
        upstream.send(frame)
        self._note_sent(message, frame)
        await self._read_opening(upstream)

    def _message(self) -> bytes:
        request = self._recording.request
        self.continued = self._socket.history
        message = self.continued.shortened(request) if self.continued else None
        if message is None:
            self.continued = None
            message = request.whole()
        return message

    def _note_sent(self, message: bytes, frame: bytes) -> None:
        self._sent_bytes += len(frame)
        turn = self.exchange.turn
        turn.transport = "websocket"
        turn.continued = self.continued is not None
        turn.request_bytes = len(message)
        turn.sent_bytes = self._sent_bytes
        turn.saved_bytes = self._plain_bytes - self._sent_bytes
        part = "only the new input" if self.continued else "the whole input"
        self.exchange.notes.append(f"carried over a WebSocket with {part}: {len(frame):,} bytes")

    async def _read_opening(self, upstream: UpstreamSocket) -> None:
        self._opening = []
        while messages := await upstream.receive():
            self._opening += messages
            first = next(filter(is_about_a_response, messages), None)
            if first is None:
                continue
            if kind(first) == "error":
                self.failure = Failure.read(first)
                self.error_event = first
                if self.failure.code not in _START_AFRESH:
                    self._note_error(self.failure)
            return
        if upstream.farewell and upstream.farewell.close_code == CloseCode.MESSAGE_TOO_BIG:
            self.withdraw()
            self._socket.note_failure()
            raise TooLarge

    async def events(self) -> AsyncIterator[list[Event]]:
        """The answer's events, as many at a time as arrived together. They stop early if it is cut."""
        upstream = self.upstream
        if upstream is None:
            return
        messages = self._opening
        self._opening = []
        while messages:
            yield self._read(messages, upstream)
            if self.is_whole:
                return
            messages = await upstream.receive()
        if not self._is_released:
            farewell = upstream.farewell
            self.exchange.turn.close_code = (
                farewell.close_code if farewell else int(CloseCode.ABNORMAL_CLOSURE)
            )
            self._socket.note_failure()
            self.release()

    def _read(self, messages: list[bytes], upstream: UpstreamSocket) -> list[Event]:
        events = []
        for message in messages:
            event = Event(name(kind(message)) or "message", message)
            events.append(event)
            if event.type == "response.output_item.done":
                self._recording.take_item(message)
            elif event.type in ENDINGS:
                self._end(event, upstream, unread=messages[len(events) :])
                break
        return events

    def _end(self, event: Event, upstream: UpstreamSocket, unread: list[bytes]) -> None:
        """Free the socket before pi sees the final event, since its next request follows at once."""
        self.is_whole = True
        if ENDINGS[event.type] == "completed":
            self.history = self._recording.history(event.data)
        elif ENDINGS[event.type] == "failed" and not self.failure:
            self._note_error(Failure.read(event.data))
        if self.history and not self._is_released:
            self._socket.note_success()
            if not upstream.closed:
                self._socket.history = self.history
            upstream.rest(unread)
            self.release(keep_socket=True)
            if self.continued:
                self._check.note_continued(self._socket, self.exchange, self.continued, self.history)
        self.release()

    def _note_error(self, failure: Failure) -> None:
        """Send pi's retry over HTTP, if that is what pi asked for and only sockets may be failing."""
        if self.exchange.origin.transport == "sse" and failure.status not in _SAME_EITHER_WAY:
            self._socket.note_failure()

    def release(self, *, keep_socket: bool = False) -> None:
        """Give the socket up. Closing it stops the model, and keeps late events from the next request."""
        if self._is_released:
            return
        self._is_released = True
        if self._holds_socket:
            self._socket.is_busy = False
        if not keep_socket:
            self._socket.hang_up()
