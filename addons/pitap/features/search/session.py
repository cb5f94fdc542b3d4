"""The search id of callers that have no session. The service keeps references per id."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

from pitap.store.paths import Paths
from pitap.util.files import locked, write_atomically

_IDLE = 7 * 86400


def current(paths: Paths, *, continuing: bool) -> str:
    """After a week without use, a call that follows no reference starts a new one. Blocks."""
    file = paths.state / "search-id"
    if known := _read(file, continuing):
        return known
    with locked(file.with_suffix(".lock")):
        if known := _read(file, continuing):
            return known
        fresh = str(uuid.uuid4())
        write_atomically(file, fresh.encode())
        return fresh


def _read(file: Path, continuing: bool) -> str | None:
    with suppress(FileNotFoundError, ValueError):
        if continuing or time.time() - file.stat().st_mtime < _IDLE:
            known = str(uuid.UUID(file.read_text("ascii").strip()))
            file.touch()
            return known
    return None
