"""A WebSocket of pitap's own to the Responses API, for one request at a time."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from websockets.frames import CloseCode, Opcode

from pitap.app.hub import Hub
from pitap.features.native.items import kind
from pitap.features.socket.upgrade import Upgrade
from pitap.proxy.connection import Connection
from pitap.proxy.requests import run_codec
from pitap.util.errors import Uneditable
from pitap.wire import frames
from pitap.wire.frames import Message
from pitap.wire.payload import MAX_BODY

# A socket whose last proof of life is older has to answer a ping, within the second of these limits.
_TRUSTED_SECONDS = 1.0
_PONG_TIMEOUT_SECONDS = 2.0
_IDLE_PING_SECONDS = 20
# While a request is expected, pings follow each other so closely that it need not wait for one.
_READY_PING_SECONDS = 0.7
# The service closes a socket after an hour, so no request starts on one that is close to that.
_MAX_AGE_SECONDS = 45 * 60
_MAX_UNUSED_SECONDS = 30 * 60
# Reads that may wait for a slow client before the server has to.
_BACKLOG = 64


def is_about_a_response(message: bytes) -> bool:
    """Whether a message belongs to an answer. Others, such as a quota reading, may come at any time."""
    event_type = str(kind(message))
    return event_type == "error" or event_type.startswith("response.")


class UpstreamSocket:
    """An open WebSocket, which pings while it is idle.

    Nothing is sent and nothing times out during an answer, which so outlasts an outage.
    """

    def __init__(self, hub: Hub, connection: Connection, upgrade: Upgrade, headers: dict[str, str]) -> None:
        self.upgrade = upgrade
        self.headers = headers
        self.closed = False
        # The server's close frame, if it sent one.
        self.farewell: Message | None = None
        self.on_close: Callable[[], None] = lambda: None
        self._connection = connection
        extensions = headers.get("sec-websocket-extensions")
        self._deflater = frames.Deflater(extensions) if extensions else None
        self._inflater = frames.Inflater(MAX_BODY)
        self._batches: asyncio.Queue[list[bytes]] = asyncio.Queue(_BACKLOG)
        self._is_answering = False
        # These are on the wall clock, which keeps going while the machine sleeps.
        self._opened_at = time.time()
        self._proved_at = self._opened_at
        self._used_at = self._opened_at
        self._expected_until = 0.0
        # On the loop's clock, and None when every ping has been answered.
        self._pinged_at: float | None = None
        self._heard = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(_IDLE_PING_SECONDS, self._keep_alive)
        self._reading = hub.spawn(self._read(), "websocket")

    @property
    def is_spent(self) -> bool:
        """Whether it is closed, or too old for another request."""
        return self.closed or time.time() - self._opened_at >= _MAX_AGE_SECONDS

    async def is_alive(self) -> bool:
        """Whether it has just shown life, or else answers a ping now.

        An idle ping proves nothing. After a pause plain pi opens a new connection, never a dead one.
        """
        if not self.closed and not 0 <= time.time() - self._proved_at <= _TRUSTED_SECONDS:
            try:
                async with asyncio.timeout_at(self._ping() + _PONG_TIMEOUT_SECONDS):
                    await self._heard.wait()
            except TimeoutError:
                return False
        return not self.closed

    def keep_open(self) -> None:
        """Keep the socket open as if it had just been used."""
        self._used_at = time.time()

    def expect_request(self, seconds: float) -> None:
        """Keep proving the socket alive for this long, or until a request is sent."""
        was_expected = self._is_expected
        self._expected_until = time.time() + seconds
        if not was_expected:
            self._schedule_ping()

    @property
    def _is_expected(self) -> bool:
        return time.time() < self._expected_until

    async def pack(self, message: bytes) -> bytes:
        """The frame for `send`. After this the socket can send no other, and it may have closed."""
        if self._deflater:
            message = await run_codec(2 * len(message), self._deflater.deflate, message)
        return frames.frame(message, compressed=self._deflater is not None, masked=True)

    def send(self, frame: bytes) -> None:
        """Send a packed request. If the socket breaks, `receive` finds it closed."""
        self._is_answering = True
        self._expected_until = 0.0
        self._connection.write(frame)

    async def receive(self) -> list[bytes]:
        """The next messages of the answer. Empty once the socket has closed."""
        if self.closed and self._batches.empty():
            return []
        return await self._batches.get()

    def rest(self, unread: list[bytes]) -> None:
        """Note that the answer is whole, and that these messages came after its end."""
        self._is_answering = False
        self._used_at = time.time()
        self._proved_at = self._used_at
        self._schedule_ping()
        self._take_unasked(unread)
        while not self.closed and not self._batches.empty():
            self._take_unasked(self._batches.get_nowait())

    def close(self) -> None:
        """Close at once, which stops the model."""
        if not self.closed:
            self._reading.cancel()
            self._shut()

    def _shut(self) -> None:
        if self.closed:
            return
        self.closed = True
        self._timer.cancel()
        self._send_control(Opcode.CLOSE, CloseCode.NORMAL_CLOSURE.to_bytes(2))
        # What is still unsent belongs to a request that nobody waits for.
        self._connection.abort()
        self._heard.set()
        if self._batches.empty():
            self._batches.put_nowait([])
        self.on_close()

    async def _read(self) -> None:
        reader = frames.MessageReader(MAX_BODY)
        try:
            # The task starts eagerly, before its owner has the socket.
            await asyncio.sleep(0)
            with suppress(OSError, Uneditable):
                while not (self.farewell or reader.failure) and (data := await self._connection.read()):
                    self._note_heard()
                    await self._take(reader.feed(data))
        finally:
            self._shut()

    async def _take(self, messages: list[Message]) -> None:
        batch = []
        for message in messages:
            if message.opcode == Opcode.PING:
                self._send_control(Opcode.PONG, message.data)
            elif message.opcode == Opcode.CLOSE:
                self.farewell = message
            elif message.opcode != Opcode.PONG:
                batch.append(self._inflater.content(message))
        if not self._is_answering:
            self._take_unasked(batch)
        elif batch:
            await self._batches.put(batch)

    def _take_unasked(self, messages: list[bytes]) -> None:
        """Between requests, an error means that the service is done with the socket."""
        if any(map(is_about_a_response, messages)):
            self.close()

    def _note_heard(self) -> None:
        self._pinged_at = None
        self._heard.set()
        if self._is_expected:
            self._proved_at = time.time()

    def _keep_alive(self) -> None:
        if self._is_answering:
            return
        unused = time.time() - self._used_at
        if unused > _MAX_UNUSED_SECONDS:
            self.close()
            return
        self._ping()
        self._schedule_ping()

    def _schedule_ping(self) -> None:
        self._timer.cancel()
        pause = _READY_PING_SECONDS if self._is_expected else _IDLE_PING_SECONDS
        if not self.closed:
            self._timer = self._loop.call_later(pause, self._keep_alive)

    def _ping(self) -> float:
        """Have a ping under way, and return when it was sent."""
        if self._pinged_at is None:
            self._pinged_at = self._loop.time()
            self._heard.clear()
            self._send_control(Opcode.PING, b"")
        return self._pinged_at

    def _send_control(self, opcode: Opcode, data: bytes) -> None:
        self._connection.write(frames.frame(data, opcode=opcode, masked=True))
