"""Reuses the memory of large bodies while turns follow each other, and gives it back afterwards."""

import asyncio
import ctypes
import gc
import sys

from pitap.app.hub import Hub
from pitap.app.turns import Turns

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_QUIET_SECONDS = 5


def start(hub: Hub) -> None:
    glibc = _tuned_glibc()
    timer: asyncio.TimerHandle | None = None

    def give_back() -> None:
        # A closed connection is a cycle of few objects that hold large buffers. Python collects by the
        # count of objects, so it would leave hundreds of them.
        if not hub.service(Turns).in_flight:
            gc.collect()
        if glibc:
            glibc.malloc_trim(0)

    def give_back_when_quiet(_: object = None) -> None:
        nonlocal timer
        if timer:
            timer.cancel()
        timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, give_back)

    hub.hooks.turn_ended.connect(give_back_when_quiet)
    hub.hooks.session_changed.connect(give_back_when_quiet)
    give_back_when_quiet()


def _tuned_glibc() -> ctypes.CDLL | None:
    if sys.platform != "linux":
        return None
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return None
    # Left alone, each thread keeps a heap of its own that is as large as the largest body it has handled.
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
    libc.mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
    return libc
