"""What pi must know of the settings even while there is no daemon. See bridge/healing.ts."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pitap.store.paths import PROJECT_SETTINGS, Paths
from pitap.store.settings import SettingsStore, find_project_file
from pitap.store.settings_file import MAX_FILE, read_text
from pitap.util.errors import SettingsError
from pitap.wire import hosts

_HOSTS = [hosts.API_HOST, hosts.CODEX_HOST, hosts.LOCAL_HOST]


class Policy(msgspec.Struct, rename="camel"):
    """Which requests need the daemon, and whether they may do without it."""

    # Each stands for its subdomains too.
    hosts: list[str]
    may_go_direct: bool
    # Each is one server, as `hosts.authority` names it, over HTTPS or plain HTTP.
    gateways: list[str] = []


def of(store: SettingsStore, folder: Path | None) -> Policy:
    """The policy for a pi that works in this folder. Raises SettingsError."""
    budget = store.get(folder).budget
    has_stop = budget.dollars.stop is not None or budget.quota.stop is not None
    in_doubt = store.hold("budget", folder) is not None
    return Policy(_HOSTS, may_go_direct=not (has_stop or in_doubt), gateways=store.get().proxy.gateways)


def from_disk(paths: Paths, folder: Path) -> Policy:
    """The same without a daemon. Settings that cannot be used count as a stop if they may hold one."""
    with suppress(SettingsError):
        return of(SettingsStore(paths), folder)
    with suppress(SettingsError):
        texts = [read_text(file, MAX_FILE) for file in files(paths, folder)]
        return Policy(_HOSTS, may_go_direct="budget" not in "".join(texts).lower())
    return Policy(_HOSTS, may_go_direct=False)


def files(paths: Paths, folder: Path) -> list[Path]:
    """The files that the policy comes from."""
    project = find_project_file(folder) or folder / PROJECT_SETTINGS
    return [paths.settings, project]
