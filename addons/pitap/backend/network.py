"""The way out: the company proxy to chain to and the roots to trust, for every connection pitap makes."""

import asyncio
import functools
import ipaddress
import math
import os
import ssl
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import certifi

from pitap.backend import roots
from pitap.store.programs import pi_proxy_setting
from pitap.util.bounded import remember
from pitap.util.errors import PitapError
from pitap.wire.routes import Route
from pitap.wire.wiring import no_proxy_entries, unwired

# pi reads the first two, in this order. Codex CLI reads the first and the last.
_PROXY_ORDER = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
_DEFAULT_PORTS = {"http": 80, "https": 443} | dict.fromkeys(
    ("socks", "socks4", "socks4a", "socks5", "socks5h"), 1080
)
_PROBE_TIMEOUT_SECONDS = 2
_PROBE_AGAIN_SECONDS = 10
_REMEMBERED_ROUTES = 32


@dataclass(frozen=True)
class Proxy:
    """A company proxy, and the variable that names it."""

    variable: str
    scheme: str
    host: str
    port: int
    user: str | None = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, variable: str, url: str) -> Proxy:
        """Read a proxy's URL. The PitapError for a bad one does not quote it: it may hold a password."""
        if "://" not in url:
            url = f"http://{url}"
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname and parts.scheme in _DEFAULT_PORTS:
                port = parts.port or _DEFAULT_PORTS[parts.scheme]
                user = parts.username and unquote(parts.username)
                return cls(variable, parts.scheme, parts.hostname, port, user, unquote(parts.password or ""))
        raise PitapError(
            f"{variable} must look like http://host:port, https://user:password@host:port or "
            "socks5://host:port. pi's httpProxy setting counts as HTTPS_PROXY."
        )

    @property
    def name(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_socks(self) -> bool:
        return self.scheme.startswith("socks")


class Network:
    """One route, resolved against this process's own. Making one reads a file; so does its `ssl_context`."""

    def __init__(self, route: Route | None = None) -> None:
        route = route or Route()
        # In a shell that `pitap env` has wired, what counts is what the user had before.
        own = Route.of(unwired(os.environ), pi_proxy_setting())
        self.variables = route.over(dict(own.variables))
        self.proxy = self._named_proxy()
        # The route has no proxy, so this one is only the daemon's, from wherever that was started.
        self.proxy_is_borrowed = self.proxy is not None and route.may_go_direct
        self._probed_at = -math.inf
        self._proxy_answers = True

    @property
    def proxy_name(self) -> str | None:
        """The company proxy without its password."""
        if not self.proxy:
            return None
        return self.proxy.name

    async def proxy_for(self, host: str, port: int = 443) -> Proxy | None:
        """The proxy that leads to this server, or None to connect directly."""
        if not self.proxy or self._is_exempt(host, port):
            return None
        if self.proxy_is_borrowed and not await self._answers(self.proxy):
            return None
        return self.proxy

    @functools.cached_property
    def ssl_context(self) -> ssl.SSLContext:
        return roots.ssl_context(self.variables)

    def roots(self) -> bytes:
        """certifi's roots and those in SSL_CERT_FILE, as PEM."""
        pem = Path(certifi.where()).read_bytes()
        with suppress(KeyError, OSError):
            pem += b"\n" + Path(self.variables["SSL_CERT_FILE"]).read_bytes()
        return pem

    def _named_proxy(self) -> Proxy | None:
        for variable in _PROXY_ORDER:
            url = self.variables.get(variable, "").strip()
            if url:
                return Proxy.parse(variable, url)
        return None

    def _is_exempt(self, host: str, port: int) -> bool:
        entries = no_proxy_entries(self.variables)
        if "*" in entries or any(_is_in_range(host, entry) for entry in entries):
            return True
        # Many tools write `*.example.com` for what urllib calls `.example.com`.
        exempt = {"no": ",".join(entries).replace("*.", ".")}
        return bool(urllib.request.proxy_bypass_environment(f"{host}:{port}", exempt))  # type: ignore[attr-defined]

    async def _answers(self, proxy: Proxy) -> bool:
        """Whether the proxy takes a connection. It does not once a laptop has left the office."""
        if time.monotonic() - self._probed_at < _PROBE_AGAIN_SECONDS:
            return self._proxy_answers
        try:
            async with asyncio.timeout(_PROBE_TIMEOUT_SECONDS):
                _, writer = await asyncio.open_connection(proxy.host, proxy.port)
            writer.close()
            self._proxy_answers = True
        except OSError:
            self._proxy_answers = False
        self._probed_at = time.monotonic()
        return self._proxy_answers


class Networks:
    """The network of each route, ready for use. Routes that come to the same thing share one."""

    def __init__(self) -> None:
        self._by_route: dict[Route, Network] = {}
        self._making = asyncio.Lock()

    async def get(self, route: Route) -> Network:
        """The network for a route. Raises PitapError if the route's proxy is no valid URL."""
        if route in self._by_route:
            return self._by_route[route]
        async with self._making:
            network = await asyncio.to_thread(self._make, route, list(self._by_route.values()))
            return remember(self._by_route, route, network, _REMEMBERED_ROUTES)

    def forget(self, network: Network) -> None:
        """Have this network's roots read again, because a server's certificate failed against them."""
        self._by_route = {route: known for route, known in self._by_route.items() if known is not network}

    @staticmethod
    def _make(route: Route, known: list[Network]) -> Network:
        network = Network(route)
        for other in known:
            if (other.variables, other.proxy_is_borrowed) == (network.variables, network.proxy_is_borrowed):
                return other
        _ = network.ssl_context
        return network


def _is_in_range(host: str, entry: str) -> bool:
    """Whether the host is an address within a NO_PROXY entry such as `10.0.0.0/8`."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False
