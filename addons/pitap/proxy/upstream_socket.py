"""A WebSocket of pitap's own to the Responses API, for one request at a time."""

import asyncio
import http.client
import io
import time
from collections.abc import Callable, Sequence

from websockets.utils import accept_key, generate_key

from pitap.app.hub import Hub
from pitap.core import frames
from pitap.core.errors import Uneditable
from pitap.core.payload import MAX_BODY
from pitap.proxy.dialer import Dialer, Link
from pitap.proxy.requests import squeeze

Headers = Sequence[tuple[str, str]]

_PING, _PONG = 9, 10
_HANDSHAKE_TIMEOUT = 10
_LONGEST_HEAD = 2**16
_PIECE = 2**18
_PING_EVERY = 20
# The service closes a socket after an hour, so no request starts on one that is close to that.
_MAX_AGE = 45 * 60
_MAX_UNUSED = 15 * 60
# Reads that may wait for a slow client before the server has to.
_BACKLOG = 64


class UpgradeRefused(OSError):
    def __init__(self, status: int) -> None:
        super().__init__(f"the WebSocket upgrade got {status}")
        self.status = status


class UpstreamSocket:
    def __init__(self, hub: Hub, link: Link, headers: dict[str, str], early: bytes) -> None:
        # The handshake's answer, with names in lower case.
        self.headers = headers
        self.closed = False
        self.close_code = 1006
        self.on_close: Callable[[], None] = lambda: None
        self._link = link
        extensions = headers.get("sec-websocket-extensions", "")
        self._deflater = frames.Deflater(extensions) if "permessage-deflate" in extensions else None
        self._opened = self._used = time.monotonic()
        self._asking = self._writing = False
        self._owed = b""
        self._batches: asyncio.Queue[list[bytes]] = asyncio.Queue(_BACKLOG)
        self._pinging = hub.spawn(self._keep_alive(), "websocket")
        self._reading = hub.spawn(self._read(early), "websocket")

    @classmethod
    async def open(cls, hub: Hub, host: str, path: str, headers: Headers) -> UpstreamSocket:
        """Raises OSError. No request has been sent by then."""
        key, link = generate_key(), await hub.service(Dialer).open(host, 443, True)
        own = {
            "Host": host,
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": key,
            "Sec-WebSocket-Extensions": "permessage-deflate; client_max_window_bits",
            "OpenAI-Beta": "responses_websockets=2026-02-06",
        }
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in (*own.items(), *headers))]
        try:
            async with asyncio.timeout(_HANDSHAKE_TIMEOUT):
                _write(link, "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape"))
                status, answer, early = await _read_head(link)
            if status != 101 or answer.get("sec-websocket-accept") != accept_key(key):
                raise UpgradeRefused(status)
        except BaseException:
            link.writer.transport.abort()
            raise
        return cls(hub, link, answer, early)

    @property
    def usable(self) -> bool:
        """A request is never sent twice, so any doubt means a new socket."""
        young = time.monotonic() - self._opened < _MAX_AGE
        return young and not self.closed and not self._link.is_stale(_PING_EVERY + 5)

    async def pack(self, message: bytes) -> bytes:
        """The frame for `send`. After this the socket can send no other."""
        if self._deflater:
            message = await squeeze(8 * len(message), self._deflater.deflate, message)
        return frames.frame(message, compressed=self._deflater is not None, masked=True)

    async def send(self, frame: bytes) -> None:
        """Never raises: if the socket breaks, `receive` finds it closed."""
        self._asking = self._writing = True
        try:
            for start in range(0, len(frame), _PIECE):
                _write(self._link, frame[start : start + _PIECE])
                await self._link.writer.drain()
        except OSError:
            self._link.writer.transport.abort()
        self._writing = False
        self._control(b"")

    async def receive(self) -> list[bytes]:
        """The next messages of the answer. Empty once the socket has closed."""
        return [] if self.closed and self._batches.empty() else await self._batches.get()

    def rest(self) -> None:
        """The answer is whole."""
        self._asking, self._used = False, time.monotonic()
        if not self._batches.empty():
            self.close()

    def close(self) -> None:
        self._reading.cancel()
        self._end()

    def _end(self) -> None:
        if self.closed:
            return
        self._control(frames.frame((1000).to_bytes(2), opcode=frames.CLOSE, masked=True))
        self.closed = True
        self._pinging.cancel()
        if self._writing:
            self._link.writer.transport.abort()
        self._link.writer.close()
        if self._batches.empty():
            self._batches.put_nowait([])
        self.on_close()

    def _control(self, frame: bytes) -> None:
        """A control frame cannot go inside another frame, so it may have to wait."""
        self._owed = frame or self._owed
        if self._owed and not (self._writing or self.closed or self._link.writer.is_closing()):
            frame, self._owed = self._owed, b""
            try:
                _write(self._link, frame)
            except OSError:
                self._link.writer.transport.abort()

    async def _read(self, data: bytes) -> None:
        reader, inflater = frames.MessageReader(MAX_BODY), frames.Inflater(MAX_BODY)
        try:
            while not reader.failure:
                batch, closing = [], False
                for message in reader.feed(data):
                    if message.opcode < frames.CLOSE:
                        batch.append(inflater.content(message))
                    elif message.opcode == frames.CLOSE:
                        self.close_code, closing = message.close_code, True
                    elif message.opcode == _PING:
                        self._control(frames.frame(message.data, opcode=_PONG, masked=True))
                # Between requests the service only speaks to say that the socket is finished.
                if batch and not self._asking:
                    return
                if batch:
                    await self._batches.put(batch)
                if closing:
                    return
                data = await _read_some(self._link)
        except OSError, Uneditable:
            pass
        finally:
            self._end()

    async def _keep_alive(self) -> None:
        """The pongs are how `usable` knows that the other end is still there."""
        while self._asking or time.monotonic() - self._used < _MAX_UNUSED:
            await asyncio.sleep(_PING_EVERY)
            self._control(frames.frame(b"", opcode=_PING, masked=True))
        self.close()


def _write(link: Link, data: bytes) -> None:
    assert link.tls
    link.writer.write(link.tls.encrypt(data))


async def _read_some(link: Link) -> bytes:
    assert link.tls
    data = b"" if link.tls.closed else await link.reader.read(_PIECE)
    if not data:
        raise ConnectionError("the connection was closed")
    link.mark_heard()
    return link.tls.decrypt(data)


async def _read_head(link: Link) -> tuple[int, dict[str, str], bytes]:
    """An answer's status and headers, and the bytes that came after them."""
    data = b""
    while b"\r\n\r\n" not in data and len(data) < _LONGEST_HEAD:
        data += await _read_some(link)
    head, _, rest = data.partition(b"\r\n\r\n")
    line, _, fields = head.partition(b"\r\n")
    try:
        headers = http.client.parse_headers(io.BytesIO(fields))
        return int(line.split()[1]), {name.lower(): value for name, value in headers.items()}, rest
    except http.client.HTTPException, IndexError, ValueError:
        raise ConnectionError("the answer to the upgrade is not HTTP") from None
