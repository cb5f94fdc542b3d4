"""How to reach the running daemon. Read by every command, so it imports next to nothing."""

import json
from typing import NamedTuple

from pitap.store.paths import Paths


class DaemonInfo(NamedTuple):
    pid: int
    version: str
    started_at: float
    proxy_port: int
    proxy_password: str
    control_port: int
    # New at every start, so a stale file gives nothing away to whoever has the port now.
    token: str


def read(paths: Paths) -> DaemonInfo | None:
    """What the last daemon wrote. It may have died since: only a request tells."""
    try:
        stored = json.loads(paths.daemon.read_bytes())
        return DaemonInfo(*(stored[name] for name in DaemonInfo._fields))
    except OSError, ValueError, KeyError, TypeError:
        return None
