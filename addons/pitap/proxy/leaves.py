"""The addon that ends a client's TLS. mitmproxy's `TlsConfig` would make a CA of its own."""

import asyncio
from pathlib import Path

from mitmproxy import tls
from OpenSSL import SSL

from pitap.app.hub import Hub
from pitap.store import certs
from pitap.wire import hosts


class Leaves:
    """Shows clients the daemon's certificate, or a gateway's. It follows `proxy.gateways` as that changes."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._own: SSL.Context | None = None
        self._by_gateway_host: dict[str, SSL.Context] = {}
        self._updating = asyncio.Lock()

    async def prepare(self, leaf: Path) -> None:
        """Get ready to serve, with this leaf for OpenAI's hosts and pitap's."""
        self._own = _context(leaf)
        await self._update()
        self._hub.hooks.settings_changed.connect(self._settings_changed)

    def covers(self, gateway: str) -> bool:
        return hosts.host_of(gateway) in self._by_gateway_host

    def tls_start_client(self, data: tls.TlsData) -> None:
        assert self._own and data.context.server.address
        host = data.context.server.address[0].lower()
        data.ssl_conn = SSL.Connection(self._by_gateway_host.get(host, self._own))
        data.ssl_conn.set_accept_state()

    def _settings_changed(self) -> None:
        if self._wanted() != self._by_gateway_host.keys():
            self._hub.spawn(self._update(), "certificate")

    def _wanted(self) -> set[str]:
        return {hosts.host_of(gateway) for gateway in self._hub.settings.get().proxy.gateways}

    async def _update(self) -> None:
        async with self._updating:
            self._by_gateway_host = await asyncio.to_thread(self._read, self._wanted())

    def _read(self, gateway_hosts: set[str]) -> dict[str, SSL.Context]:
        leaves = certs.ensure_gateways(self._hub.paths, gateway_hosts)
        return {host: _context(leaf) for host, leaf in leaves.items()}


def _context(leaf: Path) -> SSL.Context:
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.set_min_proto_version(SSL.TLS1_2_VERSION)
    context.use_certificate_chain_file(leaf)
    context.use_privatekey_file(leaf)
    context.set_alpn_select_callback(_choose_http1)
    return context


def _choose_http1(_connection: SSL.Connection, offered: list[bytes]) -> bytes:
    """HTTP/2 in mitmproxy has no back-pressure, and loses an answer in flight to a graceful GOAWAY."""
    if b"http/1.1" in offered:
        return b"http/1.1"
    return SSL.NO_OVERLAPPING_PROTOCOLS  # type: ignore[return-value]
