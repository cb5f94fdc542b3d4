"""An open connection to a server, or to a part of pitap that stands in for one."""

import asyncio
import socket
import ssl
import time
from collections import deque
from contextlib import suppress

# As long as pi trusts an idle connection. HTTP/1.1 has no ping, and a gateway may drop one without a word.
MAX_IDLE_SECONDS = 4
READ_SIZE = 2**18
# TLS makes two copies of all that it is given at once, and holds the event loop meanwhile.
_WRITE_SIZE = 2**18


class Connection:
    """A stream of bytes in both directions, which knows when it may have died.

    It has the methods of a stream reader and a stream writer that mitmproxy calls, so it serves as both.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self._writer = writer
        self._socket_transport = writer.transport
        self.socket: socket.socket = writer.get_extra_info("socket")
        # The rest of a large write, and whatever was written after it.
        self._unsent = deque[memoryview]()
        self._sending: asyncio.Task[None] | None = None
        self._mark_heard()

    @classmethod
    async def over(cls, connected: socket.socket) -> Connection:
        return cls(*await asyncio.open_connection(sock=connected, limit=READ_SIZE))

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        await self._writer.start_tls(context, server_hostname=host)
        self._mark_heard()

    async def read(self, size: int = READ_SIZE) -> bytes:
        """The next bytes, or none at the end. Raises OSError."""
        data = await self.reader.read(size)
        self._mark_heard()
        return data

    def write(self, data: bytes) -> None:
        if self.is_closing():
            return
        if self._unsent:
            self._unsent.append(memoryview(data))
        elif len(data) > _WRITE_SIZE:
            self._unsent.append(memoryview(data))
            self._sending = asyncio.create_task(self._send_in_pieces())
        else:
            self._writer.write(data)

    async def _send_in_pieces(self) -> None:
        try:
            while self._unsent and not self.is_closing():
                data = self._unsent[0]
                self._writer.write(data[:_WRITE_SIZE])
                await self._writer.drain()
                self._unsent[0] = data[_WRITE_SIZE:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except OSError:
            # `read` reports it.
            pass
        except MemoryError:
            self.abort()
        finally:
            self._unsent.clear()

    async def drain(self) -> None:
        """Wait until there is room to write.

        A broken connection is left for `read` to report, once it has returned all that came before.
        """
        if self._unsent and self._sending:
            await asyncio.wait([self._sending])
        with suppress(OSError):
            await self._writer.drain()

    def write_eof(self) -> None:
        """Say that nothing more will be written, unless this is TLS, which has no half-close."""
        if self._unsent and self._sending:
            self._sending.add_done_callback(lambda _: self.write_eof())
        elif not self.is_closing() and self._writer.can_write_eof():
            self._writer.write_eof()

    def is_closing(self) -> bool:
        return self._socket_transport.is_closing() or self._writer.is_closing()

    def close(self) -> None:
        """Close once what was written has gone out."""
        if self._unsent and self._sending:
            self._sending.add_done_callback(lambda _: self.close())
        elif not self.is_closing():
            self._writer.close()

    def abort(self) -> None:
        """Close now, dropping what is still unsent."""
        self._socket_transport.abort()

    def is_stale(self, max_idle: float = MAX_IDLE_SECONDS) -> bool:
        """Whether it may have died unnoticed. A request is never sent twice, so doubt means a new one."""
        idle = time.monotonic() - self._heard_at
        # The steady clock stands still while the machine sleeps.
        slept = abs(time.time() - self._heard_at_wall_time - idle) > 2
        if slept or idle > max_idle:
            return True
        return idle > 1 and self._route_changed()

    def _mark_heard(self) -> None:
        self._heard_at = time.monotonic()
        self._heard_at_wall_time = time.time()

    def _route_changed(self) -> bool:
        if self.socket.family not in (socket.AF_INET, socket.AF_INET6):
            return False
        try:
            # Connecting a datagram socket looks up the route and sends nothing.
            with socket.socket(self.socket.family, socket.SOCK_DGRAM) as probe:
                probe.connect(self.socket.getpeername())
                return bool(probe.getsockname()[0] != self.socket.getsockname()[0])
        except OSError:
            return True
