"""The proxy's port and password. They outlive a daemon, so that a running pi survives a restart."""

import secrets
import socket
from contextlib import suppress

import msgspec

from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.util.files import write_atomically

# Below the ports that systems hand out to outgoing connections.
_PORTS = range(20_000, 32_000)


class Listener(msgspec.Struct):
    port: int
    password: str


def load(paths: Paths) -> Listener:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        stored = msgspec.json.decode(paths.listener.read_bytes(), type=Listener)
        if stored.password:
            return stored
    listener = Listener(_free_port(), secrets.token_urlsafe(24))
    write_atomically(paths.listener, msgspec.json.encode(listener))
    return listener


def _free_port() -> int:
    for _ in range(100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := secrets.choice(_PORTS)))
            return port
    raise PitapError("Found no free port. Choose one with `pitap config set proxy.port PORT`.")
