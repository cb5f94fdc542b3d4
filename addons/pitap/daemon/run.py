"""Makes this process the one daemon of its home."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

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
        follows_crash = paths.daemon.exists()
        paths.daemon.unlink(missing_ok=True)
        _prepare_process()
        # Imported last: many pis may start a daemon at once, and only the one with the lock pays for this.
        with _reading_prices():
            from pitap.daemon.serving import serve
        serve(port, on_ready, follows_crash=follows_crash)


@contextmanager
def _reading_prices() -> Iterator[None]:
    """Have the prices at hand by the end of the block, so that no turn waits for them on the event loop."""
    from concurrent.futures import ThreadPoolExecutor

    from pitap.app.prices import table

    with ThreadPoolExecutor(1) as beside:
        # A failure shows when a price is needed.
        beside.submit(table.models)
        yield


def _prepare_process() -> None:
    # mitmproxy reads these when it is imported, and would write every TLS secret to the file named.
    for variable in ("SSLKEYLOGFILE", "MITMPROXY_SSLKEYLOGFILE"):
        os.environ.pop(variable, None)
    # Until it listens: what is loaded stays, so collections would walk it again and again for nothing.
    gc.disable()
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
