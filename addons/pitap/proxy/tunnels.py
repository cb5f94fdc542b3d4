"""Opens one connection to a server: directly, or through an HTTP, HTTPS or SOCKS proxy."""

import asyncio
import base64
import socket
import ssl
from contextlib import suppress

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as SocksProxy

from pitap.backend.network import Proxy
from pitap.proxy.connection import READ_SIZE, Connection

# Probes begin when pi's own would, and keep a NAT's mapping alive. macOS has another name for the option.
_PROBING = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60}
# pi gives up after ten probes a second apart. An answer must outlast any outage that it would outlast there.
_GIVING_UP = {"TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 15}


async def connect(
    host: str, port: int, tls: bool, proxy: Proxy | None, context: ssl.SSLContext
) -> Connection:
    """Connect to a host, through the proxy if there is one.

    Raises OSError, or ValueError for a name that cannot be a host's.
    """
    connection = await _first_hop(host, port, proxy)
    try:
        _keep_alive(connection.socket, _PROBING)
        # A tunnel is another program's, which may be more patient than pi.
        if tls:
            _keep_alive(connection.socket, _GIVING_UP)
        if proxy and proxy.scheme == "https":
            await connection.start_tls(context, proxy.host)
        if proxy and not proxy.is_socks:
            await _request_tunnel(connection, host, port, proxy)
        if tls:
            await connection.start_tls(context, host)
    except BaseException:
        connection.abort()
        raise
    return connection


async def _first_hop(host: str, port: int, proxy: Proxy | None) -> Connection:
    if not proxy:
        return await _connect(host, port)
    if proxy.is_socks:
        return await _connect_through_socks(host, port, proxy)
    return await _connect(proxy.host, proxy.port)


async def _connect(host: str, port: int) -> Connection:
    streams = await asyncio.open_connection(host, port, limit=READ_SIZE, happy_eyeballs_delay=0.25)
    return Connection(*streams)


async def _connect_through_socks(host: str, port: int, proxy: Proxy) -> Connection:
    version = ProxyType.SOCKS5
    if proxy.scheme.startswith("socks4"):
        version = ProxyType.SOCKS4
    # As in pi, the proxy looks the name up: this machine may be unable to. Plain SOCKS4 carries no names.
    socks = SocksProxy(
        version, proxy.host, proxy.port, proxy.user, proxy.password, rdns=proxy.scheme != "socks4"
    )
    try:
        return await Connection.over(await socks.connect(host, port))
    except ProxyError as error:
        raise OSError(f"the proxy refused ({error})") from None


def _keep_alive(connected: socket.socket, options: dict[str, int]) -> None:
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in options.items():
        # Each system has some of them.
        with suppress(AttributeError, OSError):
            connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def _request_tunnel(connection: Connection, host: str, port: int, proxy: Proxy) -> None:
    authority = f"{host.encode('idna').decode()}:{port}"
    if ":" in host:
        authority = f"[{host}]:{port}"
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if proxy.user is not None:
        secret = base64.b64encode(f"{proxy.user}:{proxy.password}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {secret}")
    connection.write("\r\n".join([*lines, "", ""]).encode())
    try:
        head = await connection.reader.readuntil(b"\r\n\r\n")
    except EOFError, asyncio.LimitOverrunError:
        raise OSError("the proxy gave no answer") from None
    status = head.partition(b" ")[2][:3]
    if not status.isdigit():
        raise OSError("the proxy answered in another protocol")
    if status == b"407":
        raise OSError("the proxy answered 407, so it wants another user name or password")
    if not status.startswith(b"2"):
        raise OSError(f"the proxy answered {status.decode()}")
