"""Puts the addons together, for the daemon's embedded mitmproxy and for a stock mitmweb."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from mitmproxy import master, options
from mitmproxy.addons import disable_h2c, next_layer, proxyserver

from pitap.app.hub import Hub
from pitap.proxy.access import AccessControl
from pitap.proxy.dialer import Dialer
from pitap.proxy.interception import Interception
from pitap.proxy.leaves import Leaves
from pitap.proxy.mitm import handler
from pitap.proxy.tap import Tap
from pitap.util.errors import PitapError
from pitap.wire.payload import MAX_BODY


def fixed_options(hub: Hub) -> dict[str, object]:
    """The options of mitmproxy that the addons rely on."""
    return {
        "http2": False,
        "connection_strategy": "lazy",
        "upstream_cert": False,
        "tcp_timeout": hub.settings.get().proxy.idle_timeout,
        "stream_large_bodies": str(MAX_BODY),
    }


def addons(hub: Hub, password: str | None, hosted: bool) -> list[object]:
    """pitap's addons, in order. They are `hosted` in a stock mitmweb or mitmdump."""
    handler.install(hub, hosted)
    hub.hooks.traffic_expected.connect(hub.service(Dialer).expect)
    access = AccessControl(password)
    return [access, Interception(hub, access), Tap(hub, access, hosted)]


@asynccontextmanager
async def serve(hub: Hub, port: int, password: str, leaf: Path) -> AsyncIterator[None]:
    """Run the proxy on loopback. No configuration file is read, and mitmproxy makes no CA of its own."""
    await hub.service(Leaves).prepare(leaf)
    proxy = master.Master(options.Options(listen_host="127.0.0.1", listen_port=port))
    server = proxyserver.Proxyserver()
    proxy.addons.add(
        server,
        disable_h2c.DisableH2C(),
        *addons(hub, password, hosted=False),
        hub.service(Leaves),
        next_layer.NextLayer(),
    )
    proxy.options.update(**fixed_options(hub))
    hub.hooks.settings_changed.connect(lambda: proxy.options.update(**fixed_options(hub)))
    # As mitmproxy's own `Master.run` does.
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
