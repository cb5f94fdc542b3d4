"""Where pitap's files are, and those of the programs it works with."""

import functools
import os
from pathlib import Path

PROJECT_SETTINGS = Path(".pi", "pitap.toml")


class Paths:
    """The places of pitap's settings and state."""

    def __init__(self, config: Path, state: Path) -> None:
        self.settings = config / "settings.toml"
        self.state = state
        self.ledger = state / "ledger.db"
        self.log = state / "daemon.log"
        self.certs = state / "certs"
        self.ca = self.certs / "ca.pem"
        self.public_roots = self.certs / "public-roots.pem"
        # Written by a running daemon; holds the control token.
        self.daemon = state / "daemon.json"
        self.daemon_lock = state / "daemon.lock"
        # The port and proxy password, which outlive a daemon so that a running pi does too.
        self.listener = state / "listener.json"

    @classmethod
    def from_environment(cls) -> Paths:
        if home := _folder("PITAP_HOME"):
            return cls(home, home)
        import platformdirs

        return cls(
            platformdirs.user_config_path("pitap", False), platformdirs.user_state_path("pitap", False)
        )


def settings_files(paths: Paths, folder: Path) -> list[Path]:
    """The files that the settings for a folder come from, whether they exist or not."""
    project = find_project_file(folder) or folder / PROJECT_SETTINGS
    return [paths.settings, project]


def find_project_file(folder: Path) -> Path | None:
    # A broken link counts, so that its last good values stay. Someone else's `.pi` raises nothing.
    return next(filter(os.path.lexists, _candidates(folder)), None)


@functools.lru_cache(256)
def _candidates(folder: Path) -> list[Path]:
    return [parent / PROJECT_SETTINGS for parent in (folder, *folder.parents)]


def pi_agent_dir() -> Path:
    return _folder("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent"


def codex_home() -> Path:
    return _folder("CODEX_HOME") or Path.home() / ".codex"


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else None
