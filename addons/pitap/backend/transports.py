"""The pools of connections behind the HTTP client, one for each way out that callers ask for."""

import asyncio

import httpx

from pitap.backend.network import Network
from pitap.backend.routes import Route

_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=30)


class _Pools:
    """The direct and the proxied connections of one network. Making them loads its roots, which is slow."""

    def __init__(self, network: Network) -> None:
        self.network = network
        context = network.ssl_context
        self._direct = httpx.AsyncHTTPTransport(verify=context, limits=_LIMITS)
        self._proxied = self._direct
        if network.proxy:
            tls = context if network.proxy.scheme == "https" else None
            proxy = httpx.Proxy(network.proxy.geturl(), ssl_context=tls)
            self._proxied = httpx.AsyncHTTPTransport(verify=context, limits=_LIMITS, proxy=proxy)

    def transport_for(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        if self.network.proxy_for(url.host, url.port or 443):
            return self._proxied
        return self._direct

    async def close(self) -> None:
        await self._direct.aclose()
        await self._proxied.aclose()


class Transports:
    """Callers whose route is this process's own share its connections."""

    def __init__(self, network: Network) -> None:
        self._own = _Pools(network)
        self._others: dict[Route, _Pools] = {}
        self._making = asyncio.Lock()

    async def get(self, route: Route, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        own_environ = self._own.network.environ
        environ = route.over(own_environ)
        if environ == own_environ:
            return self._own.transport_for(url)
        async with self._making:
            if route not in self._others:
                self._others[route] = await asyncio.to_thread(lambda: _Pools(Network(environ)))
        return self._others[route].transport_for(url)

    async def close(self) -> None:
        for pools in (self._own, *self._others.values()):
            await pools.close()
