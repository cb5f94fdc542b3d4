"""One session's upstream WebSocket, with what it has carried, and the answer to a turn on it."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Mapping

from pitap.core.loose import member, name, parse_object
from pitap.core.native.continuation import Chain
from pitap.core.native.items import kind
from pitap.core.tracker import ENDINGS
from pitap.core.turn import Exchange
from pitap.proxy.upstream_socket import UpstreamSocket

# pi tries a failed turn three more times, so its later tries go over HTTP.
_STRIKES = 2
_PAUSE = 60
_PASSED_ON = re.compile(r"retry-after(-ms)?|x-ratelimit-[a-z-]+|x-request-id")
_NO_BREAKS = bytes.maketrans(b"\r\n", b"  ")


class Line:
    def __init__(self) -> None:
        self.socket: UpstreamSocket | None = None
        # The headers of the handshake that say who is calling.
        self.identity: frozenset[tuple[str, str]] = frozenset()
        self.chain: Chain | None = None
        # The turn that has the line. A prewarm has none, and a turn waits for it.
        self.holder: Exchange | None = None
        self.warming: asyncio.Task[None] | None = None
        self.paused_until = 0.0
        self._strikes = 0

    def adopt(self, socket: UpstreamSocket, identity: frozenset[tuple[str, str]]) -> None:
        self.hang_up()
        self.socket, self.identity = socket, identity
        socket.on_close = lambda: self.hang_up() if self.socket is socket else None

    def hang_up(self) -> None:
        socket, self.socket, self.chain = self.socket, None, None
        if socket:
            socket.close()

    def succeeded(self, chain: Chain) -> None:
        self._strikes = 0
        if self.socket:
            self.chain = chain
            self.socket.rest()

    def free(self, holder: Exchange) -> None:
        if self.holder is holder:
            self.holder = None

    def strike(self) -> None:
        self._strikes += 1
        if self._strikes >= _STRIKES:
            self.pause()

    def pause(self) -> None:
        self.paused_until = time.monotonic() + _PAUSE


class Carried:
    """An answer arriving on the socket, in the form that it would have had over HTTP."""

    def __init__(self, line: Line, socket: UpstreamSocket, chain: Chain, exchange: Exchange) -> None:
        self.exchange = exchange
        self.status = 200
        self.headers = {"Content-Type": "text/event-stream; charset=utf-8"}
        # False if the stream stopped before its final event.
        self.whole = False
        # Messages that have been received and not yet passed on.
        self.first: list[bytes] = []
        self._line, self._socket, self._chain = line, socket, chain
        self._released = False

    def refuse(self, status: int) -> None:
        """The first message is an error, which over HTTP would have been the answer's status and body."""
        self.status, self.headers = status, {"Content-Type": "application/json"}
        self.pass_on(member(parse_object(self.first[0]), "headers"))
        self.whole = True
        self.release()

    def pass_on(self, headers: Mapping[str, object]) -> None:
        for header, value in headers.items():
            if _PASSED_ON.fullmatch(header.lower()) and name(str(value)):
                self.headers[header] = str(value)

    async def body(self) -> AsyncIterator[bytes]:
        if self.status != 200:
            yield self.first[0]
            return
        async for events in self.events():
            # In JSON a line break can only be white space.
            yield b"".join(
                b"event: %s\ndata: %s\n\n" % (event_type.encode(), event.translate(_NO_BREAKS))
                for event_type, event in events
            )

    async def events(self) -> AsyncIterator[list[tuple[str, bytes]]]:
        """Each event with its type, as many at a time as arrived together."""
        messages, self.first = self.first, []
        while messages:
            events = []
            for message in messages:
                event_type = name(kind(message)) or "message"
                events.append((event_type, message))
                if event_type == "response.output_item.done":
                    self._chain.take_item(message)
                elif event_type in ENDINGS:
                    self._end(message, completed=ENDINGS[event_type] == "completed")
                    break
            yield events
            messages = [] if self.whole else await self._socket.receive()
        if not self.whole:
            self.exchange.turn.close_code = self._socket.close_code
            self._line.strike()
            self.release()

    def _end(self, event: bytes, completed: bool) -> None:
        # The line is free before the client sees the end, since its next request follows at once.
        self.whole = True
        if completed and not self._released:
            self._chain.complete(event)
            self._line.succeeded(self._chain)
            self._line.free(self.exchange)
            self._released = True
        self.release()

    def release(self) -> None:
        """Closing the socket is what stops the model, and it keeps late events from the next turn."""
        if not self._released:
            self._released = True
            self._line.hang_up()
            self._line.free(self.exchange)
