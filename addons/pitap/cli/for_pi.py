"""Wires pi to a daemon that may still be starting, and starts one when pi's bridge asks."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pitap.cli import control, daemon
from pitap.pi import head_start, launcher, models
from pitap.store import caller, trust
from pitap.store.paths import Paths, settings_files
from pitap.util.errors import PitapError
from pitap.util.text import plain
from pitap.wire import wiring


def variables(paths: Paths, arguments: Sequence[str]) -> dict[str, str]:
    """What `pitap pi` adds to pi's environment. The bridge waits for the daemon, or does without it."""
    try:
        added = _wiring(paths, arguments)
    except PitapError, OSError:
        # The bridge meets the same error, and reports it.
        saved = json.dumps({launcher.START_COMMAND: None})
        added = {launcher.START_COMMAND: _start_command(paths), wiring.SAVED: saved}
    return added | {launcher.DAEMON_FILE: str(paths.daemon)}


def besides_proxy(paths: Paths, own: Mapping[str, str]) -> dict[str, str]:
    """The variables that a wired pi needs besides the proxy's."""
    return trust.for_node(paths, own) | {launcher.START_COMMAND: _start_command(paths)}


def _wiring(paths: Paths, arguments: Sequence[str]) -> dict[str, str]:
    folder = str(Path.cwd())
    with suppress(control.Hung):
        # Node reads the certificate as it starts, so the very first daemon is waited for.
        if paths.ca.exists() and not control.running(paths):
            wired = _wiring_ahead_of_daemon(paths, folder)
            if not models.are_needed_early(paths, arguments):
                wired[head_start.VARIABLE] = head_start.fingerprint(paths, Path(folder))
            return wired
    wired = daemon.variables(paths, besides_proxy, folder)
    with suppress(PitapError):
        control.post(paths, "/bridge", {"variables": caller.variables()})
    return wired


def _wiring_ahead_of_daemon(paths: Paths, folder: str) -> dict[str, str]:
    from pitap.daemon import listener

    stored = listener.load(paths)
    daemon.start_without_waiting()
    port = _chosen_port(paths) or stored.port
    return daemon.variables_for(port, stored.password, paths, besides_proxy, folder)


def _chosen_port(paths: Paths) -> int | None:
    """`proxy.port`. Few set it, and loading the settings' schema would add a third to pi's start."""
    if not paths.settings.is_file():
        return None
    # Without its zeros, UTF-16 reads like the rest.
    if b"port" not in paths.settings.read_bytes().replace(b"\0", b"").lower():
        return None
    from pitap.store.settings import SettingsStore

    return SettingsStore(paths).get().proxy.port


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
            "files": [str(file) for file in settings_files(paths, folder)],
        }
        print(json.dumps(msgspec.to_builtins(failure)))
