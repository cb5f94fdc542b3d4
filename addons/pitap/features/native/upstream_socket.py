"""A WebSocket of pitap's own to the Responses API, for one request at a time."""

import asyncio
import time
from collections.abc import Callable, Sequence

from websockets.client import ClientProtocol
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.frames import DATA_OPCODES, CloseCode, Frame
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri

from pitap.app.hub import Hub
from pitap.proxy.connection import Connection
from pitap.proxy.dialer import Dialer
from pitap.proxy.requests import run_codec
from pitap.wire.payload import MAX_BODY

Headers = Sequence[tuple[str, str]]

_HANDSHAKE_TIMEOUT_SECONDS = 10
_PING_EVERY_SECONDS = 20
# The service closes a socket after an hour, so no request starts on one that is close to that.
_MAX_AGE_SECONDS = 45 * 60
_MAX_UNUSED_SECONDS = 15 * 60
# Reads that may wait for a slow client before the server has to.
_BACKLOG = 64


class UpgradeRefused(OSError):
    """The server answered the handshake with an ordinary HTTP status."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the WebSocket upgrade got {status}")
        self.status = status


class UpstreamSocket:
    """Drives the `websockets` client protocol over a connection from the dialer.

    The library's own asyncio client cannot take over an open TLS connection, and compresses on the loop.
    """

    def __init__(
        self, hub: Hub, connection: Connection, protocol: ClientProtocol, response: Response
    ) -> None:
        # The handshake's answer, with names in lower case.
        self.headers = {name.lower(): value for name, value in response.headers.raw_items()}
        self.closed = False
        self.on_close: Callable[[], None] = lambda: None
        self._connection = connection
        self._protocol = protocol
        # Held while the protocol is in use, which for a large message is in a thread.
        self._protocol_lock = asyncio.Lock()
        self._opened_at = time.monotonic()
        self._used_at = self._opened_at
        self._awaits_answer = False
        self._fragments: list[bytes] = []
        self._batches: asyncio.Queue[list[bytes]] = asyncio.Queue(_BACKLOG)
        self._tasks: list[asyncio.Task[None]] = []
        self._tasks.append(hub.spawn(self._keep_alive(), "websocket"))
        self._tasks.append(hub.spawn(self._read(), "websocket"))

    @classmethod
    async def open(cls, hub: Hub, host: str, path: str, headers: Headers) -> UpstreamSocket:
        """Connect and upgrade. Raises OSError, and no request has been sent by then."""
        connection = await hub.service(Dialer).open(host, 443, tls=True)
        try:
            async with asyncio.timeout(_HANDSHAKE_TIMEOUT_SECONDS):
                protocol, response = await _upgrade(connection, f"wss://{host}{path}", headers)
        except BaseException:
            connection.abort()
            raise
        return cls(hub, connection, protocol, response)

    @property
    def usable(self) -> bool:
        """Whether a request may start on it. None is ever sent twice, so any doubt means a new socket."""
        if self.closed or time.monotonic() - self._opened_at >= _MAX_AGE_SECONDS:
            return False
        return not self._connection.is_stale(_PING_EVERY_SECONDS + 5)

    @property
    def close_code(self) -> int:
        close = self._protocol.close_rcvd
        return int(close.code if close else CloseCode.ABNORMAL_CLOSURE)

    async def pack(self, message: bytes) -> bytes:
        """The frame for `send`. After this the socket can send no other, and it may have closed."""
        async with self._protocol_lock:
            if self.closed:
                return b""
            try:
                await run_codec(8 * len(message), self._protocol.send_text, message)
            except asyncio.CancelledError:
                self.close()
                raise
            return b"".join(self._protocol.data_to_send())

    async def send(self, frame: bytes) -> None:
        """Send a packed request. It never raises: if the socket breaks, `receive` finds it closed."""
        self._awaits_answer = True
        self._connection.write(frame)
        await self._connection.drain()

    async def receive(self) -> list[bytes]:
        """The next messages of the answer. Empty once the socket has closed."""
        if self.closed and self._batches.empty():
            return []
        return await self._batches.get()

    def rest(self) -> None:
        """Note that the answer is whole."""
        self._awaits_answer = False
        self._used_at = time.monotonic()
        if not self._batches.empty():
            self.close()

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        for task in self._tasks:
            task.cancel()
        if self._protocol.state is State.OPEN and not self._protocol_lock.locked():
            self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
            self._flush()
        # What is still unsent belongs to a request that nobody waits for.
        self._connection.abort()
        if self._batches.empty():
            self._batches.put_nowait([])
        self.on_close()

    async def _read(self) -> None:
        try:
            while self._protocol.state is State.OPEN:
                data = await self._connection.read()
                if not data:
                    return
                async with self._protocol_lock:
                    self._protocol.receive_data(data)
                    self._flush()
                    batch = self._whole_messages()
                # Between requests the service only speaks to say that the socket is finished.
                if batch and not self._awaits_answer:
                    return
                if batch:
                    await self._batches.put(batch)
        except OSError:
            pass
        finally:
            self.close()

    def _whole_messages(self) -> list[bytes]:
        messages = []
        for frame in self._protocol.events_received():
            if not isinstance(frame, Frame) or frame.opcode not in DATA_OPCODES:
                continue
            self._fragments.append(bytes(frame.data))
            if frame.fin:
                messages.append(b"".join(self._fragments))
                self._fragments.clear()
        return messages

    async def _keep_alive(self) -> None:
        """Ping until the socket has long been unused. The pongs tell `usable` that the server is there."""
        while self._awaits_answer or time.monotonic() - self._used_at < _MAX_UNUSED_SECONDS:
            await asyncio.sleep(_PING_EVERY_SECONDS)
            async with self._protocol_lock:
                if self._protocol.state is State.OPEN:
                    self._protocol.send_ping(b"")
                    self._flush()
        self.close()

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._connection.write(data)


async def _upgrade(connection: Connection, url: str, headers: Headers) -> tuple[ClientProtocol, Response]:
    try:
        protocol = ClientProtocol(
            parse_uri(url), extensions=[ClientPerMessageDeflateFactory()], max_size=MAX_BODY
        )
        request = protocol.connect()
        request.headers.update([("OpenAI-Beta", "responses_websockets=2026-02-06"), *headers])
        protocol.send_request(request)
    except WebSocketException, ValueError:
        raise ConnectionError("the request cannot be put in a WebSocket handshake") from None
    connection.write(b"".join(protocol.data_to_send()))
    while protocol.state is State.CONNECTING and not protocol.handshake_exc:
        data = await connection.read()
        if not data:
            protocol.receive_eof()
            break
        protocol.receive_data(data)
    if isinstance(protocol.handshake_exc, InvalidStatus):
        raise UpgradeRefused(protocol.handshake_exc.response.status_code)
    events = protocol.events_received()
    if protocol.state is not State.OPEN or len(events) != 1 or not isinstance(events[0], Response):
        raise ConnectionError("the server did not open a WebSocket")
    return protocol, events[0]
