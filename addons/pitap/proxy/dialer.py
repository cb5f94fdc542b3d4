"""Opens the proxy's upstream connections, through the company proxy if any, and keeps one ready."""

import asyncio
import socket
import ssl
import time
from contextlib import suppress
from urllib.parse import SplitResult

from pitap.app.hub import Hub
from pitap.backend.network import Network, proxy_address, proxy_authorization
from pitap.proxy.connection import READ_SIZE, Connection
from pitap.wire.hosts import is_openai_host

CONNECT_TIMEOUT_SECONDS = 30
# How long a spare connection is kept after the last sign that a request is coming.
WARM_SECONDS = 90
_REDIAL_GAP_SECONDS = 2
_SPARE_CHECK_SECONDS = 5
# Probes find a dead path while a connection idles, and unacknowledged data ends it within 30 s.
_TCP_OPTIONS = {
    "TCP_KEEPIDLE": 15,
    "TCP_KEEPALIVE": 15,
    "TCP_KEEPINTVL": 5,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 30_000,
    "TCP_RXT_CONNDROPTIME": 30,
}


class DialError(OSError):
    """A connection could not be opened. The message is fit for the client."""

    def __init__(self, host: str, cause: Exception, through_proxy: bool) -> None:
        self.code = "unreachable"
        reason = str(cause) or "closed during the handshake"
        if isinstance(cause, ssl.SSLCertVerificationError):
            self.code = "certificate"
            reason = cause.verify_message
        elif isinstance(cause, TimeoutError):
            reason = "timeout"
        route = " through HTTPS_PROXY" if through_proxy else ""
        super().__init__(f"pitap: connection error to {host}{route}: {reason}")


class Dialer:
    """The proxy's one way out."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.network = Network()
        self._spares: dict[str, _Spare] = {}

    async def open(self, host: str, port: int, tls: bool) -> Connection:
        """The spare connection to this host, or else a new one. Raises DialError."""
        if tls and port == 443 and host in self._spares:
            connection = await self._spares.pop(host).take()
            if connection:
                return connection
        return await self.dial(host, port, tls)

    def expect(self, host: str) -> None:
        """Have a connection to this host ready. Nothing but the TLS handshake is sent on it."""
        settings = self._hub.settings.get().proxy
        if not settings.warm or not is_openai_host(host) or host in settings.pass_through:
            return
        if host not in self._spares or self._spares[host].task.done():
            self._spares[host] = _Spare(self._hub, self, host)
        self._spares[host].wanted_until = time.monotonic() + WARM_SECONDS

    async def dial(self, host: str, port: int, tls: bool) -> Connection:
        """A new connection. Raises DialError."""
        proxy = self._proxy_for(host, port)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                return await self._dial(host, port, tls, proxy)
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError) as error:
            raise DialError(host, error, through_proxy=proxy is not None) from None

    async def ssl_context(self) -> ssl.SSLContext:
        if "ssl_context" not in vars(self.network):
            await asyncio.to_thread(getattr, self.network, "ssl_context")
        return self.network.ssl_context

    def _proxy_for(self, host: str, port: int) -> SplitResult | None:
        daemon = self._hub.daemon
        if daemon and (host, port) == ("127.0.0.1", daemon.control_port):
            return None
        return self.network.proxy_for(host, port)

    async def _dial(self, host: str, port: int, tls: bool, proxy: SplitResult | None) -> Connection:
        first_hop = proxy_address(proxy) if proxy else (host, port)
        connection = await _connect(*first_hop)
        try:
            # A tunnel is another program's, and outlasts an outage as it would without pitap.
            if tls:
                _notice_dead_path(connection.socket)
            if proxy and proxy.scheme == "https":
                await connection.start_tls(await self.ssl_context(), first_hop[0])
            if proxy:
                await _request_tunnel(connection, host, port, proxy_authorization(proxy))
            if tls:
                await connection.start_tls(await self.ssl_context(), host)
        except BaseException:
            connection.abort()
            raise
        return connection


class _Spare:
    """Keeps one unused connection open, and replaces it when the server closes it."""

    def __init__(self, hub: Hub, dialer: Dialer, host: str) -> None:
        self.wanted_until = time.monotonic() + WARM_SECONDS
        self._connection: Connection | None = None
        self._dialled = asyncio.Event()
        self.task = hub.spawn(self._keep(dialer, host), "warming")

    async def take(self) -> Connection | None:
        """Hand the connection over, if it is sound, and stop keeping one."""
        try:
            # A handshake that is under way finishes sooner than a new one.
            await self._dialled.wait()
        finally:
            self.task.cancel()
        connection = self._connection
        if not connection or connection.is_closing() or connection.is_stale():
            return None
        self._connection = None
        try:
            # The task has to stop reading before anybody else can.
            await asyncio.wait([self.task])
        except asyncio.CancelledError:
            connection.abort()
            raise
        return connection

    async def _keep(self, dialer: Dialer, host: str) -> None:
        try:
            while time.monotonic() < self.wanted_until:
                self._dialled.clear()
                earliest_redial = time.monotonic() + _REDIAL_GAP_SECONDS
                self._connection = await dialer.dial(host, 443, tls=True)
                self._dialled.set()
                await self._watch(self._connection)
                self._discard()
                await asyncio.sleep(earliest_redial - time.monotonic())
        except DialError:
            # The turn's own attempt will report the cause.
            pass
        finally:
            self._dialled.set()
            self._discard()

    async def _watch(self, connection: Connection) -> None:
        """Return when the connection is no longer worth keeping. A sound one stays silent."""
        while not connection.is_stale() and time.monotonic() < self.wanted_until:
            try:
                async with asyncio.timeout(_SPARE_CHECK_SECONDS):
                    with suppress(OSError):
                        await connection.read()
                return
            except TimeoutError:
                continue

    def _discard(self) -> None:
        if self._connection:
            self._connection.abort()
        self._connection = None


async def _connect(host: str, port: int) -> Connection:
    streams = await asyncio.open_connection(host, port, limit=READ_SIZE, happy_eyeballs_delay=0.25)
    return Connection(*streams)


def _notice_dead_path(connected: socket.socket) -> None:
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        # Each system has some of them.
        with suppress(AttributeError, OSError):
            connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def _request_tunnel(connection: Connection, host: str, port: int, authorization: str | None) -> None:
    authority = f"[{host}]:{port}" if ":" in host else f"{host.encode('idna').decode()}:{port}"
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if authorization:
        lines.append(f"Proxy-Authorization: {authorization}")
    connection.write("\r\n".join([*lines, "", ""]).encode())
    head = await connection.reader.readuntil(b"\r\n\r\n")
    status = head.partition(b" ")[2][:3]
    if not status.isdigit():
        raise OSError("the proxy answered in another protocol")
    if not status.startswith(b"2"):
        raise OSError(f"the proxy answered {status.decode()}")
