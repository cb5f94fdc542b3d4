"""Opens the proxy's upstream connections, each by its client's way out, and has one ready for a turn."""

import asyncio
import os
import ssl
from collections.abc import Iterable
from typing import Literal

from pitap.app.hub import Hub
from pitap.backend.network import Network, Networks, Proxy
from pitap.proxy import tunnels
from pitap.proxy.connection import MAX_IDLE_SECONDS, Connection
from pitap.util.errors import PitapError
from pitap.util.text import one_line
from pitap.wire.hosts import is_openai_host
from pitap.wire.routes import Route

CONNECT_TIMEOUT_SECONDS = 30
# An attempt that takes longer may have lost its path, so a second one races it.
SECOND_ATTEMPT_SECONDS = 2.5
# A spare that is younger is good for some seconds yet, and is not replaced.
_FRESH_SECONDS = MAX_IDLE_SECONDS / 2
_OWN_ROUTE = Route()

type _Attempt = asyncio.Task[Connection]


class DialError(OSError):
    """A connection could not be opened. The message is one line, fit for the client.

    pi retries a turn whose error says "connection error".
    """

    def __init__(self, host: str, cause: Exception, proxy: Proxy | None = None) -> None:
        self.code: Literal["unreachable", "certificate"] = "unreachable"
        if isinstance(cause, ssl.SSLCertVerificationError):
            self.code = "certificate"
        way = ""
        if proxy:
            way = f" through {proxy.name} ({proxy.variable})"
        self.summary = one_line(f"connection error to {host}{way}: {_reason(cause)}")
        advice = ""
        if self.code == "certificate":
            advice = ". If your company inspects TLS, name its CA in NODE_EXTRA_CA_CERTS."
        super().__init__(f"pitap: {self.summary}{advice}")


class Dialer:
    """The proxy's one way to servers."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._networks = Networks()
        # Each attempt is kept with the time at which it began.
        self._spares: dict[tuple[str, Route], tuple[_Attempt, float]] = {}
        hub.closing.callback(self._discard_spares)

    async def open(self, host: str, port: int, tls: bool, route: Route = _OWN_ROUTE) -> Connection:
        """The spare connection to this host if it is sound, or else a new one. Raises DialError."""
        first = None
        if tls and port == 443:
            first = self._take_spare(host, route)
        attempts = [first or asyncio.create_task(self.dial(host, port, tls, route))]
        try:
            done, _ = await asyncio.wait(attempts, timeout=SECOND_ATTEMPT_SECONDS)
            if not done:
                attempts.append(asyncio.create_task(self.dial(host, port, tls, route)))
            winner = await _first_success(attempts)
            attempts.remove(winner)
            return winner.result()
        finally:
            for attempt in attempts:
                _discard(attempt)

    def expect(self, host: str, route: Route = _OWN_ROUTE) -> None:
        """Have a connection to this host ready for the next seconds. It carries only the TLS handshake."""
        settings = self._hub.settings.get().proxy
        if not settings.warm or not is_openai_host(host) or host in settings.pass_through:
            return
        now = asyncio.get_running_loop().time()
        key = (host, route)
        if key in self._spares:
            older, began = self._spares[key]
            if not older.done() or now - began < _FRESH_SECONDS:
                return
            _discard(older)
        attempt = asyncio.create_task(self.dial(host, 443, True, route))
        self._spares[key] = (attempt, now)
        attempt.add_done_callback(lambda _: self._expire_later(key, attempt))

    async def dial(self, host: str, port: int, tls: bool, route: Route = _OWN_ROUTE) -> Connection:
        """A new connection, in one attempt. Raises DialError."""
        try:
            network = await self.network(route)
        except PitapError as error:
            raise DialError(host, error) from None
        proxy = await self._proxy_for(network, host, port)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                return await tunnels.connect(host, port, tls, proxy, network.ssl_context)
        except (OSError, ValueError) as error:
            if isinstance(error, ssl.SSLCertVerificationError):
                self._networks.forget(network)
            raise DialError(host, error, proxy) from None

    async def network(self, route: Route = _OWN_ROUTE) -> Network:
        """The proxy and the roots of a route. The first call for each loads them, in a thread."""
        return await self._networks.get(route)

    async def _proxy_for(self, network: Network, host: str, port: int) -> Proxy | None:
        daemon = self._hub.daemon
        if daemon and (host, port) == ("127.0.0.1", daemon.control_port):
            return None
        proxy = await network.proxy_for(host, port)
        # A variable that was pointed at pitap by hand names no way out, and would lead in a circle.
        if daemon and proxy and proxy.port == daemon.proxy_port and proxy.host in ("127.0.0.1", "localhost"):
            own = await self.network()
            return await own.proxy_for(host, port)
        return proxy

    def _take_spare(self, host: str, route: Route) -> _Attempt | None:
        if (host, route) not in self._spares:
            return None
        attempt, _ = self._spares.pop((host, route))
        # A handshake that is under way finishes sooner than a new one.
        if not attempt.done():
            return attempt
        connection = _result(attempt)
        if connection and not connection.is_closing() and not connection.is_stale():
            return attempt
        _discard(attempt)
        return None

    def _expire_later(self, key: tuple[str, Route], attempt: _Attempt) -> None:
        def expire() -> None:
            if key in self._spares and self._spares[key][0] is attempt:
                del self._spares[key]
                _discard(attempt)

        asyncio.get_running_loop().call_later(MAX_IDLE_SECONDS, expire)

    def _discard_spares(self) -> None:
        for attempt, _ in self._spares.values():
            _discard(attempt)
        self._spares.clear()


async def _first_success(attempts: Iterable[_Attempt]) -> _Attempt:
    """The first attempt to succeed, or else the last to fail."""
    pending = set(attempts)
    while True:
        done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        for attempt in done:
            if _result(attempt):
                return attempt
        if not pending:
            return done.pop()


def _result(attempt: _Attempt) -> Connection | None:
    """The connection of an attempt that has ended."""
    if attempt.cancelled() or attempt.exception():
        return None
    return attempt.result()


def _discard(attempt: _Attempt) -> None:
    if not attempt.done():
        attempt.cancel()
        # It may yet end in another way.
        attempt.add_done_callback(_discard)
        return
    connection = _result(attempt)
    if connection:
        connection.abort()


def _reason(cause: Exception) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        problem = getattr(cause, "verify_message", cause)
        return f"its certificate is not trusted ({problem})"
    if isinstance(cause, ssl.SSLError):
        return f"the TLS handshake failed ({cause.reason})"
    if isinstance(cause, TimeoutError):
        return "timeout"
    if isinstance(cause, OSError) and cause.errno and cause.errno > 0:
        # asyncio's own text has only the address.
        return os.strerror(cause.errno)
    return str(cause) or "closed during the handshake"
