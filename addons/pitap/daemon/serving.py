"""Puts the proxy, the control API and the jobs together, and serves until told to stop."""

import asyncio
import gc
import importlib
import json
import logging
import os
import re
import secrets
import signal
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pitap
from pitap import loader
from pitap.app.hub import Hub
from pitap.app.tools.runner import Tools
from pitap.app.turns import Turns
from pitap.backend.network import Network
from pitap.daemon import api, listener
from pitap.daemon.log import logging_to_file
from pitap.daemon.threads import ElasticPool
from pitap.proxy import server
from pitap.proxy.dialer import Dialer
from pitap.store import certs
from pitap.store.daemon_file import DaemonInfo
from pitap.util.files import write_atomically
from pitap.wire.wiring import PROXY_VARIABLES, unwired

_JOBS = ("catalog", "memory", "pruning", "session_tiers", "settings", "unfinished")

logger = logging.getLogger(__name__)


def start_jobs(hub: Hub) -> None:
    """Start the background work. A job that fails to start does not keep the others from starting."""
    own = (f"pitap.daemon.jobs.{name}" for name in _JOBS)
    for name in (*own, *loader.names("jobs")):
        try:
            importlib.import_module(name).start(hub)
        except Exception as error:
            hub.faults.report(name, error)


def serve(port: int | None, on_ready: Callable[[DaemonInfo], None], *, follows_crash: bool) -> None:
    """Serve until stopped, and call `on_ready` once the proxy listens."""
    hub = Hub()
    hub.follows_crash = follows_crash
    with logging_to_file(hub):
        asyncio.run(_serve(hub, port, on_ready))


async def _serve(hub: Hub, port: int | None, on_ready: Callable[[DaemonInfo], None]) -> None:
    asyncio.get_running_loop().set_default_executor(ElasticPool())
    stored = listener.load(hub.paths)
    port = port or hub.settings.get().proxy.port or stored.port
    _settle_company_proxy(port)
    _write_public_roots(hub, Network())
    leaf = certs.ensure(hub.paths)
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, hub.stopping.set)
    async with hub, server.serve(hub, port, stored.password, leaf):
        control, control_port = api.serve(hub)
        token = secrets.token_urlsafe(32)
        info = DaemonInfo(
            os.getpid(), pitap.__version__, time.time(), port, stored.password, control_port, token
        )
        hub.daemon = info
        start_jobs(hub)
        # What was loaded stays for good; a collection that walked it all would stall every stream.
        gc.freeze()
        gc.enable()
        write_atomically(hub.paths.daemon, json.dumps(info._asdict()).encode())
        logger.info("pitap %s is listening on 127.0.0.1:%d", pitap.__version__, port)
        on_ready(info)
        hub.spawn(hub.service(Dialer).network(), "certificate")
        try:
            await hub.stopping.wait()
            await hub.service(Tools).finish()
        finally:
            hub.paths.daemon.unlink(missing_ok=True)
            control.stop()
            for live in list(hub.service(Turns).in_flight):
                live.close("proxy")
    logger.info("stopped")


def _settle_company_proxy(own_port: int) -> None:
    """Give the daemon and its children the user's own variables, less any that lead to this very proxy."""
    environ = unwired(os.environ)
    os.environ.clear()
    os.environ.update(environ)
    for name in PROXY_VARIABLES:
        if re.search(rf"\b(127\.0\.0\.1|localhost):{own_port}\b", environ.get(name, "")):
            del os.environ[name]


def _write_public_roots(hub: Hub, network: Network) -> None:
    """What programs under `pitap run` trust besides pitap: the system's roots and certifi's."""
    system = Path(ssl.get_default_verify_paths().openssl_cafile)
    roots = network.roots()
    if system.is_file():
        roots += b"\n" + system.read_bytes()
    if not hub.paths.public_roots.exists() or hub.paths.public_roots.read_bytes() != roots:
        write_atomically(hub.paths.public_roots, roots)
