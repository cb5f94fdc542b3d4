"""pitap as a pi package, which `pi install` puts in place. Its loader is in addons/pi_package."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from pitap.store import pi_settings
from pitap.store.paths import pi_agent_dir

_LOADER = Path("addons", "pi_package", "extension.ts")
_GIT_SOURCE = re.compile(r"git:|(https?|ssh)://")


def is_installed() -> bool:
    """Whether the user's own pi settings list the package."""
    # A malformed list is pi's to report.
    with suppress(OSError, ValueError, KeyError, TypeError):
        entries = pi_settings.read()["packages"]
        return any(_is_pitap(entry["source"] if isinstance(entry, dict) else entry) for entry in entries)
    return False


def is_managed_by_pi() -> bool:
    """Whether this pitap runs from a clone that `pi update` replaces and `pi remove` deletes."""
    clone = Path(sys.prefix).parent
    in_own_packages = clone.is_relative_to(pi_agent_dir().resolve() / "git")
    in_a_projects_packages = "/.pi/git/" in clone.as_posix()
    return in_own_packages or in_a_projects_packages


def _is_pitap(source: str) -> bool:
    if not _GIT_SOURCE.match(source):
        return (pi_agent_dir() / Path(source).expanduser() / _LOADER).exists()
    # pi keeps a clone under the host, the owner and the name, and deletes it when the package is removed.
    return any((pi_agent_dir() / "git").glob(f"*/*/*/{_LOADER.as_posix()}"))
