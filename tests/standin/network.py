"""The CONNECT proxy, and the simulated network between it and the services. Nothing here dials out."""

import asyncio
import base64
import contextlib
import socket
import struct
import time
from asyncio.sslproto import SSLProtocol

from .certificates import server_context
from .faults import BadCertificate, Dropped, Status

PROXY_USER = "standin"
CHUNK = 256 * 1024
# Small enough for a slow reader to push back on the sender.
CHUNKS_IN_FLIGHT = 32


class Connection:
    """One connection to the proxy: what it asked for, how it was answered and what has passed since."""

    def __init__(self, standin, reader, writer):
        self.method = self.target = self.host = self.port = None
        self.headers = {}
        self.status = None
        self.client_port = writer.get_extra_info("peername")[1]
        self.opened_at = time.monotonic()
        self.bytes_up = self.bytes_down = 0
        self.requests = 0
        self.busy = False
        self.stalled = False
        self.closed_by = None
        self.ended = asyncio.Event()
        self._standin = standin
        self._reader, self._writer = reader, writer
        self._service_side = None
        self._reset = False

    def __repr__(self):
        return f"<Connection {self.target} status={self.status} closed_by={self.closed_by}>"

    @property
    def closed(self):
        return self.ended.is_set()

    def drop(self, reset=False):
        """Close from the server's side with no TLS farewell, after what is already written."""
        self.closed_by = self.closed_by or "server"
        self._reset = reset
        (self._service_side or self._writer).close()

    async def serve(self, new_handler):
        try:
            await self._read_head()
            if context := await self._admit():
                await self._tunnel(context, new_handler(self))
        except Dropped, OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError:
            pass
        finally:
            self.closed_by = self.closed_by or "client"
            self.ended.set()
            if self._reset:
                self._abort()
            self._writer.close()

    def _abort(self):
        with contextlib.suppress(OSError):
            no_linger = struct.pack("ii", 1, 0)
            self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        self._writer.transport.abort()

    async def _read_head(self):
        first, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        self.method, _, rest = first.partition(" ")
        self.target = rest.partition(" ")[0]
        self.headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
        host, _, port = self.target.rpartition(":")
        self.host, self.port = host.lower(), int(port) if port.isdigit() else None

    async def _admit(self):
        """Answer the CONNECT. Returns the TLS context to serve with, or None after a refusal."""
        standin = self._standin
        if standin.password is not None:
            secret = base64.b64encode(f"{PROXY_USER}:{standin.password}".encode()).decode()
            if self.headers.get("proxy-authorization", "").partition(" ")[2] != secret:
                return self._answer(407, 'Proxy-Authenticate: Basic realm="stand-in"\r\n')
        if self.method != "CONNECT" or self.port != 443 or self.host not in standin.hosts:
            return self._answer(403)
        fault = standin.connect_faults.take(self.host)
        if isinstance(fault, Status):
            return self._answer(fault.status)
        flaw = fault.flaw if isinstance(fault, BadCertificate) else None
        if fault and not flaw:
            await fault.strike(self)
        await asyncio.sleep(standin.rtt)  # The TCP handshake with a distant server.
        self._answer(200)
        return server_context(self.host, flaw)

    def _answer(self, status, headers=""):
        self.status = status
        if status != 200:
            self.closed_by = "server"
            headers += "Content-Length: 0\r\nConnection: close\r\n"
        reason = "Connection established" if status == 200 else "Refused by the stand-in"
        self._writer.write(f"HTTP/1.1 {status} {reason}\r\n{headers}\r\n".encode())

    async def _tunnel(self, context, handler):
        loop = asyncio.get_running_loop()
        near, far = socket.socketpair()
        # TLS is stacked by hand to keep hold of the transport under it, which `drop` closes.
        self._service_side, _ = await loop.connect_accepted_socket(
            lambda: SSLProtocol(loop, handler, context, None, server_side=True), far
        )
        reader, writer = await asyncio.open_connection(sock=near, limit=CHUNK)
        directions = [
            asyncio.create_task(self._carry(self._reader, writer, "client")),
            asyncio.create_task(self._carry(reader, self._writer, "server")),
        ]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for direction in directions:
                direction.cancel()
            writer.close()

    async def _carry(self, reader, writer, sender):
        in_flight = asyncio.Queue(CHUNKS_IN_FLIGHT)
        sending = asyncio.create_task(self._send(reader, in_flight, sender))
        try:
            while True:
                arrival, data = await in_flight.get()
                if (wait := arrival - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                if self.stalled and (data or sender == "server"):
                    continue
                if not data:
                    self.closed_by = self.closed_by or sender
                    return
                await self._deliver(data, writer, self._standin.segment if sender == "server" else None)
        except OSError:
            return
        finally:
            sending.cancel()

    async def _deliver(self, data, writer, segment):
        size = segment or len(data)
        for start in range(0, len(data), size):
            writer.write(data[start : start + size])
            await writer.drain()
            if segment:
                await asyncio.sleep(0.0001)  # Or the receiver would find the pieces joined again.

    async def _send(self, reader, in_flight, sender):
        standin = self._standin
        line_free_at = 0
        with contextlib.suppress(OSError):
            while data := await reader.read(CHUNK):
                line_free_at = max(line_free_at, time.monotonic())
                if sender == "client":
                    self.bytes_up += len(data)
                    line_free_at += len(data) / standin.uplink if standin.uplink else 0
                else:
                    self.bytes_down += len(data)
                await in_flight.put((line_free_at + standin.rtt / 2, data))
        await in_flight.put((time.monotonic() + standin.rtt / 2, b""))
