"""Writes that leave the old file or the new one, never a part of either."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitap.util.errors import PitapError


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace a file durably. An existing file keeps its mode, and a symlink stays one."""
    target = path.resolve()
    private_folder(target.parent)
    temporary = target.with_name(f"{target.name}.{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def locked(path: Path, *, timeout: float = 30) -> Iterator[None]:
    """Hold a lock between processes. The system releases it if the holder dies."""
    import portalocker

    private_folder(path.parent)
    lock = portalocker.Lock(path, timeout=timeout, check_interval=0.02)
    try:
        lock.acquire()
    except portalocker.LockException:
        raise Busy(f"Another pitap process holds {path}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()


class Busy(PitapError):
    """Another process holds the lock."""
