"""Starts and stops the background daemon, and wires programs to it."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from pitap.cli import control
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.wire import wiring

PATHS = ("PITAP_HOME", "PI_CODING_AGENT_DIR", "CODEX_HOME", "SSL_CERT_FILE")
_PATIENCE = 60


def ensure(paths: Paths, port: int = 0) -> DaemonInfo:
    """The running daemon, started if need be."""
    deadline = time.monotonic() + _PATIENCE
    while not (info := control.running(paths)):
        if time.monotonic() > deadline:
            raise PitapError(f"The daemon did not start. See {paths.log}, or run `pitap serve`.")
        _spawn(port)
    return info


def environment() -> dict[str, str]:
    """The user's own, with absolute paths: the daemon leaves this folder, so as not to keep it in use."""
    environ = wiring.unwired(os.environ)
    return environ | {
        name: str(Path(environ[name]).expanduser().absolute()) for name in PATHS if environ.get(name)
    }


def _spawn(port: int) -> None:
    """Returns when a daemon is ready, or when another one turns out to hold the lock."""
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "pitap.daemon", str(port)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=os.sep,
        env=environment(),
        start_new_session=True,
    )
    assert process.stdout
    with process.stdout:
        said = process.stdout.read().decode(errors="replace").strip()
    if said.rpartition("\n")[2].strip() not in ("ready", "running"):
        raise PitapError(said or "The daemon ended without a word. Run `pitap serve` to see why.")


def stop(paths: Paths) -> bool:
    """Whether there was a daemon. Returns once it has let go of its port and its files."""
    from pitap.util.files import locked

    finishing = 0
    try:
        answer = control.post(paths, "/stop", {}, timeout=10)
        finishing = answer.get("finishing")
        if answer.get("unsaved"):
            print("The latest records or settings could not be written, and may be lost.", file=sys.stderr)
    except control.NotRunning, control.Ended:
        return False
    except control.NoAnswer as stuck:
        import signal

        # It holds the lock, so the pid is still its own.
        os.kill(stuck.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    if finishing:
        print("Waiting for an image that is paid for. Cancel its call to stop sooner.", file=sys.stderr)
    with locked(paths.daemon_lock, timeout=3600 if finishing else 30):
        return True


def variables(
    paths: Paths, trust: Callable[[Paths, Mapping[str, str]], dict[str, str]], folder: str | None
) -> dict[str, str]:
    """What to add to the environment so that a program goes through the daemon."""
    info = ensure(paths)
    url = wiring.proxy_url(info.proxy_port, info.proxy_password, folder)
    return wiring.wiring(os.environ, url, trust(paths, wiring.unwired(os.environ)))


def become(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    """Run a command in this process's place, so that its output, signals and status are its own."""
    try:
        if os.name == "posix":
            import signal

            # Python ignores SIGPIPE, and a child would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvpe(command[0], list(command), environ)
        import subprocess

        sys.exit(subprocess.call(command, env=environ))
    except OSError as error:
        raise PitapError(f"Cannot run {command[0]}: {error.strerror}.") from None
