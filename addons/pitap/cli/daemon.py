"""Starts and stops the background daemon, and wires programs to it."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import click

import pitap
from pitap.cli import control
from pitap.core import wiring
from pitap.core.errors import PitapError
from pitap.store.daemon_file import DaemonInfo
from pitap.store.paths import Paths

_PATIENCE = 60


def ensure(paths: Paths, port: int = 0) -> DaemonInfo:
    """The running daemon, started if need be."""
    deadline = time.monotonic() + _PATIENCE
    while not (info := control.running(paths)):
        if time.monotonic() > deadline:
            raise PitapError(f"The daemon did not start. See {paths.log}, or run `pitap serve`.")
        _spawn(port)
    if info.version != pitap.__version__:
        message = f"the daemon is {info.version} and this is {pitap.__version__}; run `pitap restart`."
        click.echo(f"pitap: {message}", err=True)
    return info


def _spawn(port: int) -> None:
    """Returns when a daemon is ready, or when another one turns out to hold the lock."""
    import subprocess

    # The daemon leaves this folder, so that it never keeps a disk busy or a project's paths in force.
    environ = wiring.unwired(os.environ)
    for name in ("PITAP_HOME", "PI_CODING_AGENT_DIR", "CODEX_HOME", "SSL_CERT_FILE"):
        if environ.get(name):
            environ[name] = os.path.abspath(os.path.expanduser(environ[name]))  # noqa: PTH100, PTH111
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "pitap.daemon", str(port)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=os.sep,
        env=environ,
        start_new_session=True,
    )
    assert process.stdout
    with process.stdout:
        said = process.stdout.read().decode(errors="replace").strip()
    if said.rpartition("\n")[2].strip() not in ("ready", "running"):
        raise PitapError(said or "The daemon ended without a word. Run `pitap serve` to see why.")


def stop(paths: Paths) -> bool:
    """Whether there was a daemon. Returns once it has let go of its port and its files."""
    from pitap.store.files import locked

    try:
        control.post(paths, "/stop", {}, timeout=10)
    except control.NotRunning:
        return False
    with locked(paths.daemon_lock):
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
