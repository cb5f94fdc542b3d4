"""Puts the addons together, for the daemon's embedded mitmproxy and for a stock mitmweb."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mitmproxy import master, options
from mitmproxy.addons import disable_h2c, next_layer, proxyserver

from pitap.app.hub import Hub
from pitap.core.errors import PitapError
from pitap.core.payload import MAX_BODY
from pitap.proxy import patches
from pitap.proxy.carrier import Carrier
from pitap.proxy.dialer import Dialer
from pitap.proxy.gate import Gate
from pitap.proxy.tap import Tap


def fixed_options(hub: Hub) -> dict[str, object]:
    return {
        "http2": False,
        "connection_strategy": "lazy",
        "upstream_cert": False,
        "tcp_timeout": hub.settings.get().proxy.idle_timeout,
        "stream_large_bodies": str(MAX_BODY),
    }


def addons(hub: Hub, password: str | None = None, certificate: ssl.SSLContext | None = None) -> list[object]:
    dialer = hub.service(Dialer)
    patches.install(dialer)
    hub.closing.callback(patches.uninstall)
    hub.signals.traffic_expected.connect(dialer.expect)
    gate = Gate(hub, password, certificate)
    tap = Tap(hub, gate, in_mitmweb=certificate is None)
    tap.reroutes.append(hub.service(Carrier).reroute)
    return [gate, tap]


@asynccontextmanager
async def serve(hub: Hub, port: int, password: str, certificate: ssl.SSLContext) -> AsyncIterator[None]:
    """Run the proxy on loopback. No configuration file is read, and mitmproxy makes no CA of its own."""
    proxy = master.Master(options.Options(listen_host="127.0.0.1", listen_port=port))
    server = proxyserver.Proxyserver()
    chain = [server, disable_h2c.DisableH2C(), *addons(hub, password, certificate), next_layer.NextLayer()]
    proxy.addons.add(*chain)
    patches.trust_addons(chain)
    proxy.options.update(**fixed_options(hub))
    hub.signals.settings_changed.connect(lambda: proxy.options.update(**fixed_options(hub)))
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    if not await server.setup_servers():
        raise PitapError(
            f"Port {port} is taken by another program. Stop that program, or move pitap with "
            "`pitap config set proxy.port PORT`."
        )
    await proxy.running()
    try:
        yield
    finally:
        await server.servers.update([])
        await proxy.done()
