"""The pools of connections behind the HTTP client, one for each way out that callers ask for."""

import asyncio
import ssl

import httpx

from pitap.backend import errors
from pitap.backend.network import Network, Networks, Proxy
from pitap.wire.routes import Route

# An idle connection is trusted no longer than pi trusts one: it may have died without a word.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=4)


class Transports:
    """Finds the pool for a call. Callers that go the same way share their connections."""

    def __init__(self) -> None:
        self._networks = Networks()
        self._pools: dict[tuple[Network, Proxy | None], httpx.AsyncHTTPTransport] = {}

    async def get(self, route: Route, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        network = await self._networks.get(route)
        proxy = await network.proxy_for(url.host, url.port or 443)
        key = (network, proxy)
        if key not in self._pools:
            # httpx imports its connection library only now.
            pool = await asyncio.to_thread(_pool, network.ssl_context, proxy)
            self._pools.setdefault(key, pool)
        return self._pools[key]

    async def close(self) -> None:
        for pool in list(self._pools.values()):
            await pool.aclose()


def _pool(context: ssl.SSLContext, proxy: Proxy | None) -> httpx.AsyncHTTPTransport:
    if not proxy:
        return httpx.AsyncHTTPTransport(verify=context, limits=_LIMITS)
    return httpx.AsyncHTTPTransport(verify=context, limits=_LIMITS, proxy=_for_httpx(proxy, context))


def _for_httpx(proxy: Proxy, context: ssl.SSLContext) -> httpx.Proxy:
    if proxy.scheme.startswith("socks4"):
        raise errors.Unreachable(f"pitap's own calls cannot use SOCKS4. Set {proxy.variable} to socks5://.")
    url = httpx.URL(scheme="socks5" if proxy.is_socks else proxy.scheme, host=proxy.host, port=proxy.port)
    auth = None
    if proxy.user is not None:
        auth = (proxy.user, proxy.password)
    if proxy.scheme == "https":
        return httpx.Proxy(url, auth=auth, ssl_context=context)
    return httpx.Proxy(url, auth=auth)
