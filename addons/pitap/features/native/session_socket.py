"""One session's upstream WebSocket, with what it has carried, and the answer to a turn on it."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping

from pitap.features.native.continuation import Chain
from pitap.features.native.items import kind
from pitap.features.native.upstream_socket import UpstreamSocket
from pitap.util.fields import member, name, parse_object
from pitap.wire.tracker import ENDINGS
from pitap.wire.turn import Exchange

# The headers of a handshake that say who is calling.
type Identity = frozenset[tuple[str, str]]

# pi tries a failed turn three more times, so its later tries go over HTTP.
_FAILURES_BEFORE_PAUSE = 2
_PAUSE_SECONDS = 60
_PASSED_ON = re.compile(r"retry-after(-ms)?|x-ratelimit-[a-z-]+|x-request-id")
_BREAKS_TO_SPACES = bytes.maketrans(b"\r\n", b"  ")


class SessionSocket:
    """A session's place for one upstream WebSocket, which outlasts any one socket."""

    def __init__(self) -> None:
        self.upstream: UpstreamSocket | None = None
        self.identity: Identity = frozenset()
        # What the service remembers on this socket.
        self.chain: Chain | None = None
        # The turn that is using the socket. A prewarm is no holder, and a turn waits for it.
        self.holder: Exchange | None = None
        self.warming: asyncio.Task[None] | None = None
        self._paused_until = 0.0
        self._failures = 0

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def adopt(self, upstream: UpstreamSocket, identity: Identity) -> None:
        def closed() -> None:
            if self.upstream is upstream:
                self.hang_up()

        self.hang_up()
        self.upstream = upstream
        self.identity = identity
        upstream.on_close = closed

    def hang_up(self) -> None:
        upstream = self.upstream
        self.upstream = None
        self.chain = None
        if upstream:
            upstream.close()

    def free(self, holder: Exchange) -> None:
        if self.holder is holder:
            self.holder = None

    def note_success(self, chain: Chain) -> None:
        self._failures = 0
        if self.upstream:
            self.chain = chain
            self.upstream.rest()

    def note_failure(self) -> None:
        self._failures += 1
        if self._failures >= _FAILURES_BEFORE_PAUSE:
            self.pause()

    def pause(self) -> None:
        """Leave the session's turns on HTTP for a while."""
        self._paused_until = time.monotonic() + _PAUSE_SECONDS


class CarriedAnswer:
    """An answer arriving on the socket, in the form that it would have had over HTTP."""

    def __init__(
        self, socket: SessionSocket, upstream: UpstreamSocket, chain: Chain, exchange: Exchange
    ) -> None:
        self.exchange = exchange
        self.status = 200
        self.headers = {"Content-Type": "text/event-stream; charset=utf-8"}
        # Messages that have been received and not yet passed on.
        self.first_messages: list[bytes] = []
        self._socket = socket
        self._upstream = upstream
        self._chain = chain
        self._whole = False
        self._released = False

    def refuse(self, status: int) -> None:
        """Make the first message, which is an error, the status and body that it would be over HTTP."""
        self.status = status
        self.headers = {"Content-Type": "application/json"}
        self.pass_on(member(parse_object(self.first_messages[0]), "headers"))
        self.release()

    def pass_on(self, headers: Mapping[str, object]) -> None:
        for header, value in headers.items():
            if _PASSED_ON.fullmatch(header.lower()) and name(str(value)):
                self.headers[header] = str(value)

    async def body(self) -> AsyncGenerator[bytes]:
        """The HTTP body. Raises EOFError if the socket closes before the final event."""
        if self.status != 200:
            yield self.first_messages[0]
            return
        async for events in self.events():
            # In JSON a line break can only be white space.
            yield b"".join(
                b"event: %s\ndata: %s\n\n" % (event_type.encode(), event.translate(_BREAKS_TO_SPACES))
                for event_type, event in events
            )
        if not self._whole:
            raise EOFError

    async def events(self) -> AsyncIterator[list[tuple[str, bytes]]]:
        """Each event with its type, as many at a time as arrived together."""
        messages = self.first_messages
        self.first_messages = []
        while messages:
            yield self._read(messages)
            if self._whole:
                return
            messages = await self._upstream.receive()
        if not self._released:
            self.exchange.turn.close_code = self._upstream.close_code
            self._socket.note_failure()
            self.release()

    def _read(self, messages: list[bytes]) -> list[tuple[str, bytes]]:
        events = []
        for message in messages:
            event_type = name(kind(message)) or "message"
            events.append((event_type, message))
            if event_type == "response.output_item.done":
                self._chain.take_item(message)
            elif event_type in ENDINGS:
                self._end(message, completed=ENDINGS[event_type] == "completed")
                break
        return events

    def _end(self, event: bytes, completed: bool) -> None:
        # The socket is free before the client sees the end, since its next request follows at once.
        self._whole = True
        if completed and not self._released:
            self._chain.complete(event)
            self._socket.note_success(self._chain)
            self._socket.free(self.exchange)
            self._released = True
        self.release()

    def release(self) -> None:
        """Close the socket, unless the answer completed. That stops the model and any late events."""
        if not self._released:
            self._released = True
            self._socket.hang_up()
            self._socket.free(self.exchange)
