"""Opens the proxy's upstream connections, through the company proxy if any, and keeps one ready."""

import asyncio
import socket
import ssl
import time
from contextlib import suppress

import aiohappyeyeballs

from pitap.app.hub import Hub
from pitap.backend.network import Network, proxy_address, proxy_authorization
from pitap.core.wire import is_openai_host
from pitap.proxy.tls import Tls

CONNECT_TIMEOUT = 30
# Below the idle limits of OpenAI's edge and of common gateways, so that a request rarely crosses a close.
MAX_IDLE = 240
# How long a spare connection is kept after the last sign that a request is coming.
WARM_FOR = 90
_REDIAL_GAP = 2
# Probes find a dead path while a connection idles, and unacknowledged data ends it within 30 s.
_TCP_OPTIONS = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
_TCP_OPTIONS |= {"TCP_USER_TIMEOUT": 30_000, "TCP_RXT_CONNDROPTIME": 30}


class Link:
    """An open upstream connection."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.tls: Tls | None = None
        self.mark_heard()

    def mark_heard(self) -> None:
        self._heard, self._heard_wall = time.monotonic(), time.time()

    def is_stale(self, max_idle: float = MAX_IDLE) -> bool:
        """Whether it may have died unnoticed. A request is never sent twice, so doubt means a new one."""
        idle = time.monotonic() - self._heard
        # The steady clock stands still while the machine sleeps.
        slept = abs(time.time() - self._heard_wall - idle) > 2
        return slept or idle > max_idle or (idle > 1 and self._route_changed())

    def _route_changed(self) -> bool:
        connection = self.writer.get_extra_info("socket")
        try:
            # Connecting a datagram socket looks up the route and sends nothing.
            with socket.socket(connection.family, socket.SOCK_DGRAM) as probe:
                probe.connect(connection.getpeername())
                return bool(probe.getsockname()[0] != connection.getsockname()[0])
        except OSError:
            return True


class Dialer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.network = Network()
        self._spares: dict[str, _Spare] = {}

    async def open(self, host: str, port: int, tls: bool) -> Link:
        """Raises OSError, with a message fit for the client."""
        spare = self._spares.pop(host, None) if tls and port == 443 else None
        link = await spare.take() if spare else None
        return link or await self.dial(host, port, tls)

    def expect(self, host: str) -> None:
        """Have a connection to this host ready. Nothing but the TLS handshake is sent on it."""
        settings = self._hub.settings.get().proxy
        if settings.warm and is_openai_host(host) and host not in settings.pass_through:
            if host not in self._spares or self._spares[host].keeper.done():
                self._spares[host] = _Spare(self._hub, self, host)
            self._spares[host].until = time.monotonic() + WARM_FOR

    async def dial(self, host: str, port: int, tls: bool) -> Link:
        daemon = self._hub.daemon
        local = daemon is not None and (host, port) == ("127.0.0.1", daemon.control_port)
        proxy = None if local else self.network.proxy_for(host, port)
        link = None
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                secure = await self.ssl_context() if proxy and proxy.scheme == "https" else None
                address = proxy_address(proxy) if proxy else (host, port)
                link = await _connect(*address, secure)
                # A tunnel is another program's, and outlasts an outage as it would without pitap.
                if tls:
                    _notice_dead_path(link.writer.get_extra_info("socket"))
                if proxy:
                    await _tunnel(link, host, port, proxy_authorization(proxy))
                if tls:
                    await _handshake(link, Tls(await self.ssl_context(), host))
                return link
        except BaseException as error:
            if link:
                link.writer.transport.abort()
            if not isinstance(error, OSError | EOFError | ValueError | asyncio.LimitOverrunError):
                raise
            cause = getattr(error, "verify_message", None) or str(error) or "timeout"
            via = " through HTTPS_PROXY" if proxy else ""
            raise OSError(f"pitap: connection error to {host}{via}: {cause}") from None

    async def ssl_context(self) -> ssl.SSLContext:
        if "ssl_context" not in vars(self.network):
            await asyncio.to_thread(getattr, self.network, "ssl_context")
        return self.network.ssl_context


class _Spare:
    """Keeps one unused connection open, and replaces it when the server closes it."""

    def __init__(self, hub: Hub, dialer: Dialer, host: str) -> None:
        self.until = time.monotonic() + WARM_FOR
        self._link: Link | None = None
        self._settled = asyncio.Event()
        self._taken = False
        self.keeper = hub.spawn(self._keep(dialer, host), "warming")

    async def _keep(self, dialer: Dialer, host: str) -> None:
        try:
            while time.monotonic() < self.until:
                self._settled.clear()
                dialled = time.monotonic()
                self._link = link = await dialer.dial(host, 443, True)
                self._settled.set()
                await self._watch(link)
                self._link = None
                link.writer.close()
                await asyncio.sleep(dialled + _REDIAL_GAP - time.monotonic())
        except OSError:
            # The turn's own attempt will report the cause.
            pass
        finally:
            self._settled.set()
            if self._link and not self._taken:
                self._link.writer.close()

    async def _watch(self, link: Link) -> None:
        """Return when the connection is no longer worth keeping. Session tickets are all it should carry."""
        assert link.tls
        while not link.is_stale() and time.monotonic() < self.until:
            try:
                async with asyncio.timeout(5):
                    data = await link.reader.read(65536)
            except TimeoutError:
                if link.writer.is_closing():
                    return
                continue
            except OSError:
                return
            if not data or link.tls.decrypt(data) or link.tls.closed:
                return

    async def take(self) -> Link | None:
        try:
            # A handshake that is under way finishes sooner than a new one.
            await self._settled.wait()
            link = self._link
            self._taken = link is not None and not link.is_stale() and not link.reader.at_eof()
        finally:
            self.keeper.cancel()
        await asyncio.wait([self.keeper])
        return link if self._taken else None


async def _connect(host: str, port: int, secure: ssl.SSLContext | None) -> Link:
    addresses = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    # asyncio's own race between IPv6 and IPv4 hangs under eager tasks on Python 3.13.0.
    connection = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)
    name = host if secure else None
    return Link(*await asyncio.open_connection(sock=connection, ssl=secure, server_hostname=name))


def _notice_dead_path(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        with suppress(AttributeError, OSError):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def _tunnel(link: Link, host: str, port: int, authorization: str | None) -> None:
    authority = f"[{host}]:{port}" if ":" in host else f"{host.encode('idna').decode()}:{port}"
    credentials = f"Proxy-Authorization: {authorization}\r\n" if authorization else ""
    link.writer.write(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{credentials}\r\n".encode())
    status = (await link.reader.readuntil(b"\r\n\r\n")).partition(b" ")[2][:3]
    if not status.startswith(b"2"):
        raise OSError(f"the proxy answered {status.decode() if status.isdigit() else 'in another protocol'}")


async def _handshake(link: Link, tls: Tls) -> None:
    done = tls.handshake()
    while not done:
        link.writer.write(tls.output())
        data = await link.reader.read(65536)
        if not data:
            raise OSError("closed during the TLS handshake")
        done = tls.handshake(data)
    link.writer.write(tls.output())
    link.tls = tls
    link.mark_heard()
