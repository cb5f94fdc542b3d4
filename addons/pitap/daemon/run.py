"""Makes this process the one daemon of its home."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.util.files import Busy, locked

# The most that macOS allows. A session takes about three.
_DESCRIPTORS = 10_240


class AlreadyRunning(PitapError):
    """Another daemon holds the lock."""


def run(port: int | None, on_ready: Callable[[DaemonInfo], None]) -> None:
    """Serve until stopped, and call `on_ready` once the proxy listens. Raises AlreadyRunning."""
    paths = Paths.from_environment()
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(paths.daemon_lock, timeout=0.2))
        except Busy:
            raise AlreadyRunning("The daemon is already running. `pitap stop` ends it.") from None
        paths.daemon.unlink(missing_ok=True)
        _prepare_process()
        serve = _load_program()
        serve(port, on_ready)


def _load_program() -> Callable[[int | None, Callable[[DaemonInfo], None]], None]:
    """Many pis may start a daemon at once, and only the one with the lock pays for these imports."""
    from concurrent.futures import ThreadPoolExecutor

    from pitap.app.prices import table

    # What is imported stays, so a collection would walk it again and again and find nothing.
    gc.disable()
    with ThreadPoolExecutor(1) as beside:
        # Now, so that no turn waits for it on the event loop. A failure shows when a price is needed.
        beside.submit(table.models)
        from pitap.daemon.serving import serve
    gc.freeze()
    gc.enable()
    return serve


def _prepare_process() -> None:
    # mitmproxy reads these when it is imported, and would write every TLS secret to the file named.
    for variable in ("SSLKEYLOGFILE", "MITMPROXY_SSLKEYLOGFILE"):
        os.environ.pop(variable, None)
    # A thread at work must hand the interpreter back to the event loop soon.
    sys.setswitchinterval(0.001)
    if sys.platform != "win32":
        _raise_descriptor_limit()


def _raise_descriptor_limit() -> None:
    """Shells and launchd on macOS give a program 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
