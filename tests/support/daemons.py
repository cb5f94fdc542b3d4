"""Daemons that are in trouble."""

import signal
import socket
from urllib.parse import urlsplit

from .waiting import wait_until


def kill(world):
    daemon = world.daemon()
    daemon.kill()
    wait_until(lambda: world.daemon() != daemon)


def start_with(world, code):
    """Start a daemon in which `code` has run first."""
    folder = world.root / "site"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(code)
    world.pitap("start", env={"PYTHONPATH": folder})


def start_hanging(world):
    """Start a daemon, and return a function that blocks its event loop for good."""
    mark = world.root / "hanging"
    code = f"""
import signal, time
def hang(*_):
    open({str(mark)!r}, "w").close()
    time.sleep(3600)
signal.signal(signal.SIGUSR1, hang)
"""
    start_with(world, code)

    def hang():
        world.daemon().send_signal(signal.SIGUSR1)
        wait_until(mark.exists)

    return hang


def take_the_port(world):
    """Stop the daemon, and keep it from starting until the returned socket is closed."""
    port = urlsplit(world.wiring()["HTTPS_PROXY"]).port
    world.pitap("stop")
    return socket.create_server(("127.0.0.1", port))
