"""Starts, stops and replaces the background daemon."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import pitap
from pitap.cli import control
from pitap.store import caller, daemon_file
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.wire import wiring

if TYPE_CHECKING:
    import subprocess

# Gives a program's variables besides the proxy's, from the user's own. See store/trust.py.
type Trust = Callable[[Paths, Mapping[str, str]], dict[str, str]]

PATHS = ("PITAP_HOME", "PI_CODING_AGENT_DIR", "CODEX_HOME", "SSL_CERT_FILE")
# The release that cannot be asked to stop when it is idle, and whose actions have short names.
_FIRST_RELEASE = "0.1.0"
_START_TIMEOUT_SECONDS = 30
_USUAL_START_SECONDS = 8
_STOP_TIMEOUT_SECONDS = 30
_IMAGE_TIMEOUT_SECONDS = 3600
_POLL_SECONDS = 0.02
_STATUS_POLL_SECONDS = 0.2


def ensure(paths: Paths, port: int = 0) -> DaemonInfo:
    """The running daemon. One is started if there is none, or if it hangs, or is older and idle."""
    info = _running_or_started(paths, port)
    return replace_if_older(paths) or info


def _running_or_started(paths: Paths, port: int) -> DaemonInfo:
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while not (info := _running_unless_hung(paths)):
        if time.monotonic() > deadline:
            raise PitapError(f"The daemon did not start. See {paths.log}, or run `pitap serve`.")
        # A file with no daemon behind it is left by a crash, and a turn may be waiting.
        if not paths.daemon.exists() and daemon_file.is_locked(paths):
            time.sleep(_POLL_SECONDS)
        else:
            _start(port)
    return info


def _running_unless_hung(paths: Paths) -> DaemonInfo | None:
    # A second chance: on a machine that is swapping it may only be slow, and killing it cuts every turn.
    with suppress(control.Hung):
        return control.running(paths)
    try:
        return control.running(paths)
    except control.Hung as hung:
        _kill(paths, hung.info)
        return None


def _kill(paths: Paths, info: DaemonInfo) -> None:
    import signal

    # While its file stands and its lock is held, the pid is still its own.
    if daemon_file.read(paths) != info:
        return
    paths.daemon.unlink(missing_ok=True)
    with suppress(ProcessLookupError):
        os.kill(info.pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def environment() -> dict[str, str]:
    """The user's own, with absolute paths: the daemon leaves this folder, so as not to keep it in use."""
    environ = wiring.unwired(os.environ)
    for name in PATHS:
        if environ.get(name):
            environ[name] = str(Path(environ[name]).expanduser().absolute())
    return wiring.with_absolute_roots(environ, Path())


def _start(port: int) -> None:
    """Start a daemon, and return when it is ready or another one turns out to hold the lock."""
    import subprocess
    import threading

    process = _spawn(port, subprocess.PIPE)
    assert process.stdout
    deadline = threading.Timer(_START_TIMEOUT_SECONDS, process.kill)
    deadline.daemon = True
    deadline.start()
    said = []
    try:
        # On Windows the pipe never ends while the daemon runs: a virtual environment's launcher holds it.
        for line in process.stdout:
            if line.strip() in (b"ready", b"running"):
                return
            said.append(line.decode(errors="replace"))
    finally:
        deadline.cancel()
        process.stdout.close()
    raise PitapError("".join(said).strip() or "The daemon did not start. Run `pitap serve` to see why.")


def start_without_waiting() -> None:
    """Start a daemon that is no child of this process, which is about to become another program."""
    import subprocess

    if sys.platform == "win32":
        _spawn(0, subprocess.DEVNULL)
        return
    go_between = os.fork()
    if go_between:
        os.waitpid(go_between, 0)
        return
    try:
        _spawn(0, subprocess.DEVNULL)
    finally:
        os._exit(0)


def _spawn(port: int, output: int) -> subprocess.Popen[bytes]:
    import subprocess

    detached = 0
    if sys.platform == "win32":
        # Or else Ctrl+C, and closing the console, would end it.
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "pitap.daemon", str(port)],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        cwd=os.sep,
        env=environment(),
        start_new_session=True,
        creationflags=detached,
    )


def stop(paths: Paths) -> bool:
    """Stop the daemon now, and return whether there was one once it has let go of its port and files."""
    info = daemon_file.read(paths)
    timeout = _STOP_TIMEOUT_SECONDS
    try:
        answer = control.post(paths, "/stop", {})
    except control.NotRunning:
        return _finishes_starting(paths) and stop(paths)
    except control.Ended:
        return False
    except control.Hung as hung:
        _kill(paths, hung.info)
        answer = {}
    if answer.get("unsaved"):
        print("The latest records or settings could not be written, and may be lost.", file=sys.stderr)
    if answer.get("finishing"):
        print("Waiting for an image that is paid for. Cancel its call to stop sooner.", file=sys.stderr)
        timeout = _IMAGE_TIMEOUT_SECONDS
    _wait_for_end(paths, info, timeout)
    return True


def _finishes_starting(paths: Paths) -> bool:
    """Whether a daemon that holds the lock, and does not listen yet, soon answers."""
    deadline = time.monotonic() + _USUAL_START_SECONDS
    while daemon_file.is_locked(paths) and time.monotonic() < deadline:
        if _running_unless_hung(paths):
            return True
        time.sleep(_POLL_SECONDS)
    return False


def stop_if_idle(paths: Paths, *, wait: bool) -> bool:
    """Stop the daemon at a moment with no turn in flight. False if it is busy, unless told to `wait`."""
    info = _running_unless_hung(paths)
    if not info:
        return True
    try:
        if info.version == _FIRST_RELEASE:
            return _stop_first_release_if_idle(paths, wait)
        if not control.post(paths, "/stop-if-idle", {"wait": wait})["stopping"]:
            return False
    except control.NotRunning, control.Ended:
        return True
    _wait_for_end(paths, info, _STOP_TIMEOUT_SECONDS)
    return True


def _stop_first_release_if_idle(paths: Paths, wait: bool) -> bool:
    # Only the text of its status tells.
    while "in a turn" in control.post(paths, "/actions/status.show", {"width": 1000})["text"]:
        if not wait:
            return False
        time.sleep(_STATUS_POLL_SECONDS)
    stop(paths)
    return True


def _wait_for_end(paths: Paths, info: DaemonInfo | None, timeout: float) -> None:
    """Wait until the lock is free, or a pi has started the next daemon."""
    deadline = time.monotonic() + timeout
    while daemon_file.is_locked(paths) and daemon_file.read(paths) in (None, info):
        if time.monotonic() > deadline:
            raise PitapError(f"The daemon did not stop. See {paths.log}.")
        time.sleep(_POLL_SECONDS)


def check_can_start(paths: Paths) -> None:
    """Raise what would keep a new daemon from starting, while the sessions still have the old one."""
    from pitap.backend.network import Network
    from pitap.store.settings import SettingsStore
    from pitap.util.files import write_atomically

    SettingsStore(paths).get()
    Network()
    trial = paths.daemon.with_suffix(".trial")
    try:
        write_atomically(trial, b"{}")
    except OSError as error:
        raise PitapError(f"A new daemon could not write to {paths.state}: {error.strerror}.") from None
    trial.unlink(missing_ok=True)


def is_first_release(paths: Paths) -> bool:
    """Whether a daemon of the first release runs, having been too busy to be replaced."""
    info = daemon_file.read(paths)
    return info is not None and info.version == _FIRST_RELEASE and control.running(paths) is not None


def replace_if_older(paths: Paths) -> DaemonInfo | None:
    """Put this version in the place of an older daemon that is idle. Returns the new one, if so."""
    info = daemon_file.read(paths)
    if not info or not daemon_file.is_newer(pitap.__version__, info.version):
        return None
    if not control.running(paths):
        return None
    try:
        check_can_start(paths)
        if not stop_if_idle(paths, wait=False):
            raise PitapError("It is busy; `pitap restart` replaces it when its turns have finished.")
    except PitapError as reason:
        control.warn(f"the daemon is still {info.version}, and this is {pitap.__version__}. {reason}")
        return None
    return _running_or_started(paths, info.proxy_port)


def variables(paths: Paths, trust: Trust, folder: str | None) -> dict[str, str]:
    """What to add to the environment so that a program goes through the daemon, which is started."""
    info = ensure(paths)
    return variables_for(info.proxy_port, info.proxy_password, paths, trust, folder)


def variables_for(port: int, password: str, paths: Paths, trust: Trust, folder: str | None) -> dict[str, str]:
    """The same for a daemon that may not be listening yet."""
    # The first release would take a route for a wrong password.
    route = ""
    if not is_first_release(paths):
        route = caller.route().packed()
    url = wiring.proxy_url(port, password, folder, route)
    return wiring.wiring(os.environ, url, trust(paths, wiring.unwired(os.environ)))


def become(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    """Run a command in this process's place, so that its output, signals and status are its own."""
    import signal

    try:
        if os.name == "posix":
            # Python ignores SIGPIPE, and a child would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvpe(command[0], list(command), environ)
        import shutil
        import subprocess

        # Windows itself finds only .exe files, and npm installs .cmd ones.
        program = shutil.which(command[0]) or command[0]
        # Ctrl+C reaches the whole console. What it means is for the program to decide.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([program, *command[1:]], env=environ))
    except OSError as error:
        raise PitapError(f"Cannot run {command[0]}: {error.strerror}.") from None
