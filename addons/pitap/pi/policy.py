"""What pi must know of the settings even while there is no daemon. See bridge/policy.ts."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from pitap.store.paths import PROJECT_SETTINGS, Paths
from pitap.store.settings import SettingsStore
from pitap.util.errors import SettingsError
from pitap.util.files import write_atomically
from pitap.wire import hosts

_HOSTS = [hosts.API_HOST, hosts.CODEX_HOST, hosts.LOCAL_HOST]


class Policy(msgspec.Struct, rename="camel"):
    """Which requests need the daemon, and whether they may do without it."""

    # Each stands for its subdomains too.
    hosts: list[str]
    # None if the settings cannot be used. The bridge then looks for a sign of a stop in their text.
    may_go_direct: bool | None
    # Each is one server, as `hosts.authority` names it, over HTTPS or plain HTTP.
    gateways: list[str] = []


def of(store: SettingsStore, folder: Path | None) -> Policy:
    """The policy for a pi that works in this folder. Raises SettingsError."""
    budget = store.get(folder).budget
    has_stop = budget.dollars.stop is not None or budget.quota.stop is not None
    in_doubt = store.hold("budget", folder) is not None
    return Policy(_HOSTS, may_go_direct=not (has_stop or in_doubt), gateways=store.get().proxy.gateways)


def from_disk(paths: Paths, folder: Path) -> Policy:
    """The same without a daemon."""
    with suppress(SettingsError):
        return of(SettingsStore(paths), folder)
    return Policy(_HOSTS, may_go_direct=None)


def leave_on_disk(paths: Paths, gateways: list[str]) -> None:
    """Write down what the bridge needs to keep to a budget stop even when pitap's Python no longer runs."""
    left = {
        "policy": Policy(_HOSTS, may_go_direct=None, gateways=gateways),
        "settings": str(paths.settings),
        "projectSettings": str(PROJECT_SETTINGS),
    }
    content = json.dumps(msgspec.to_builtins(left)).encode()
    file = paths.state / "policy.json"
    # A full disk is reported by what suffers from it now.
    with suppress(OSError):
        if not file.exists() or file.read_bytes() != content:
            write_atomically(file, content)
