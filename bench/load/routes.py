"""Starts the routes that are compared, each chained to the light upstream."""

import contextlib
import socket
import subprocess
from pathlib import Path

import psutil

from tests.support import wait_until
from tests.support.world import PITAP, REPOSITORY

from .service import Route, started

ALL = ("direct", "relay", "pitap", "stock", "claude-tap")
EDITING = ("pitap", "stock")
CLAUDE_TAP = REPOSITORY / ".tools/claude-tap/bin/claude-tap"


@contextlib.contextmanager
def routes(bench, names=ALL):
    """Yields the world and the routes by name. pitap has the Fast tier on."""
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(started("load.upstream"))
        world = stack.enter_context(bench.world(upstream))
        starters = {
            "direct": lambda: upstream,
            "relay": lambda: stack.enter_context(started("load.relay", upstream.url, upstream.ca_file)),
            "pitap": lambda: _pitap(world),
            "stock": lambda: stock(world, upstream),
            "claude-tap": lambda: claude_tap(world),
        }
        yield world, {name: starters[name]() for name in names}


def _pitap(world):
    # These cases time the relay. The cases named `session` time pitap's own socket.
    world.settings(native={"websocket": False})
    wiring = world.start()
    world.pitap("tier", "fast")
    # As under `pitap pi`, the URL names a project, whose settings file is looked for on every turn.
    url = world.pitap("run", "--", "printenv", "HTTPS_PROXY").stdout.strip()
    return Route(url, wiring["NODE_EXTRA_CA_CERTS"], world.daemon())


def stock(world, upstream):
    settings = {
        "confdir": world.root / "stock",
        "connection_strategy": "lazy",
        "ssl_verify_upstream_trusted_ca": upstream.ca_file,
    }
    command = [
        *(PITAP.with_name("mitmdump"), "--quiet", "--mode", f"upstream:{upstream.url}"),
        *("--scripts", Path(__file__).with_name("stock_addon.py")),
        *(f"--set={name}={value}" for name, value in settings.items()),
        *("--listen-host", "127.0.0.1", "--listen-port"),
    ]
    return _peer(world, command, world.root / "stock/mitmproxy-ca-cert.pem")


def claude_tap(world):
    options = "--tap-client pi --tap-proxy-mode forward --tap-no-launch --tap-no-live --tap-no-open"
    command = [CLAUDE_TAP, *options.split(), "--tap-host", "127.0.0.1", "--tap-port"]
    return _peer(world, command, world.home / ".claude-tap/ca.pem")


def _peer(world, command, ca_file):
    """Start a command that takes its port last, and wait until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = world.root / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        process = psutil.Process(world.spawn(*command, port, stdout=output, stderr=subprocess.STDOUT).pid)

    def listening():
        return ca_file.exists() and any(c.laddr.port == port for c in process.net_connections("tcp"))

    wait_until(listening, lambda: f"{command[0]} to listen:\n{log.read_text()}")
    return Route(f"http://127.0.0.1:{port}", str(ca_file), process)
