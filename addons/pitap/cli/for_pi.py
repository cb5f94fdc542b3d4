"""Wires pi to a daemon that may still be starting, and starts one when pi's bridge asks."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pitap.cli import control, daemon
from pitap.pi import launcher
from pitap.store import caller, trust
from pitap.store.paths import Paths
from pitap.util.errors import PitapError
from pitap.util.text import plain
from pitap.wire import wiring


def variables(paths: Paths) -> dict[str, str]:
    """What `pitap pi` adds to pi's environment. The bridge waits for the daemon, or does without it."""
    try:
        added = _wiring(paths)
    except PitapError, OSError:
        # The bridge meets the same error, and reports it.
        saved = json.dumps({launcher.START_COMMAND: None})
        added = {launcher.START_COMMAND: _start_command(paths), wiring.SAVED: saved}
    return added | {launcher.DAEMON_FILE: str(paths.daemon)}


def besides_proxy(paths: Paths, own: Mapping[str, str]) -> dict[str, str]:
    """The variables that a wired pi needs besides the proxy's."""
    return trust.for_node(paths, own) | {launcher.START_COMMAND: _start_command(paths)}


def _wiring(paths: Paths) -> dict[str, str]:
    folder = str(Path.cwd())
    with suppress(control.Hung):
        # Node reads the certificate as it starts, so the very first daemon is waited for.
        if paths.ca.exists() and not control.running(paths):
            return _wiring_ahead_of_daemon(paths, folder)
    wired = daemon.variables(paths, besides_proxy, folder)
    with suppress(PitapError):
        control.post(paths, "/bridge", {"variables": caller.variables()})
    return wired


def _wiring_ahead_of_daemon(paths: Paths, folder: str) -> dict[str, str]:
    from pitap.daemon import listener

    stored = listener.load(paths)
    daemon.start_without_waiting()
    # Imported only now, so that it loads while the daemon does.
    from pitap.store.settings import SettingsStore

    port = SettingsStore(paths).get().proxy.port or stored.port
    return daemon.variables_for(port, stored.password, paths, besides_proxy, folder)


def _start_command(paths: Paths) -> str:
    home = ""
    if os.environ.get("PITAP_HOME", "").strip():
        home = str(paths.state)
    return json.dumps([sys.executable, "-P", "-m", "pitap", "start", f"--for-pi={home}"])


def start(home: str) -> None:
    """Start the daemon, and print as JSON its URL, or why it cannot start and what pi may do about that."""
    os.environ["PITAP_HOME"] = home
    launcher.adopt_proxy_setting()
    paths = Paths.from_environment()
    folder = Path.cwd()
    try:
        wired = daemon.variables(paths, trust.for_node, str(folder))
        print(json.dumps({"proxy": wired["HTTPS_PROXY"]}))
    except (PitapError, OSError) as error:
        import msgspec

        from pitap.pi import policy

        failure = {
            "error": plain(str(error)),
            "policy": policy.from_disk(paths, folder),
            "files": [str(file) for file in policy.files(paths, folder)],
        }
        print(json.dumps(msgspec.to_builtins(failure)))
