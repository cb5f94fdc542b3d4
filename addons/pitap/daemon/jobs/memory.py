"""Has glibc reuse the memory of large bodies while turns follow each other, and give it back afterwards."""

import asyncio
import ctypes
import sys

from pitap.app.hub import Hub

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_QUIET_SECONDS = 5


def start(hub: Hub) -> None:
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "malloc_trim"):
        return
    # Left alone, each thread keeps a heap of its own that is as large as the largest body it has handled.
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
    libc.mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
    timer: asyncio.TimerHandle | None = None

    def trim_when_quiet(_: object) -> None:
        nonlocal timer
        if timer:
            timer.cancel()
        timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, libc.malloc_trim, 0)

    hub.hooks.turn_ended.connect(trim_when_quiet)
    hub.hooks.session_changed.connect(trim_when_quiet)
    libc.malloc_trim(0)
