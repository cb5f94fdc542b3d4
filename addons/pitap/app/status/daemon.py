"""The daemon itself."""

import asyncio
import time
from datetime import UTC, datetime

from rich.text import Text

from pitap.app.action import Call, Section
from pitap.backend.network import Network
from pitap.store import certs
from pitap.store.programs import pi_proxy_setting
from pitap.util.errors import PitapError
from pitap.util.text import format_duration
from pitap.wire.identity import Identity
from pitap.wire.routes import Route


async def section(call: Call) -> Section:
    hub = call.hub
    info = hub.daemon
    if not info:
        return Section(
            {"running": False}, [("Daemon", "not running; `pitap pi` or `pitap start` starts it")], 0
        )
    uptime = format_duration(time.time() - info.started_at)
    state = f" on 127.0.0.1:{info.proxy_port}, version {info.version}, pid {info.pid}, up {uptime}"
    data = {"running": True, "pid": info.pid, "port": info.proxy_port, "version": info.version}
    data |= {"started_at": info.started_at, "control_port": info.control_port, "ca": hub.paths.ca}
    result = Section(data, [("Daemon", Text.assemble(("running", "green"), state))], 0)
    proxy = await asyncio.to_thread(_company_proxy, call.identity)
    result.data["company_proxy"] = proxy
    if proxy:
        result.rows.append(("Chained to", proxy))
    expires = certs.expiry(hub.paths)
    if not expires or expires - datetime.now(UTC) < certs.RENEW_WITHIN:
        advice = "about to expire or expired; run `pitap restart`, then restart pi"
        result.rows.append(("Certificate", Text(advice, "yellow")))
    result.data["certificate_expires"] = expires
    return result


def _company_proxy(caller: Identity) -> str | None:
    """The proxy that the caller's turns go through."""
    try:
        return Network(Route.of(caller.environ, pi_proxy_setting(caller.profile))).proxy_name
    except PitapError as error:
        return str(error)
