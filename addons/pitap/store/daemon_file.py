"""How to reach the running daemon. Read by every command, so it imports next to nothing."""

import json
import re
from typing import NamedTuple

from pitap.store.paths import Paths


class DaemonInfo(NamedTuple):
    """What a running daemon writes to its file."""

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


def is_locked(paths: Paths) -> bool:
    """Whether a daemon's process exists, be it starting, serving, stopping or hung."""
    from pitap.util.files import Busy, locked

    try:
        with locked(paths.daemon_lock, timeout=0):
            return False
    except Busy:
        return True


def is_newer(version: str, than: str) -> bool:
    """Whether one version of pitap came after another."""
    return version != than and _numbers(version) > _numbers(than)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", str(version))]
