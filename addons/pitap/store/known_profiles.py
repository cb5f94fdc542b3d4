"""The pi profiles that have used pitap, so that a restarted daemon still finds their accounts."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from pitap.store.paths import Paths
from pitap.util.files import write_atomically


class KnownProfiles:
    """Keeps one file for each profile, which holds its path and nothing else. No writer waits for another."""

    def __init__(self, paths: Paths) -> None:
        self._folder = paths.state / "profiles"

    def add(self, profile: Path) -> None:
        path = os.fsencode(profile)
        record = self._folder / f"{hashlib.sha256(path).hexdigest()[:16]}.path"
        # On a full disk the call goes on, and the next one tries again.
        with suppress(OSError):
            if not record.exists():
                write_atomically(record, path)

    def all(self) -> list[Path]:
        profiles = []
        for record in sorted(self._folder.glob("*.path")):
            with suppress(OSError):
                profiles.append(Path(os.fsdecode(record.read_bytes())))
        return profiles
