"""What a patch needs of a workspace, and the workspace that is a folder on this machine."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pitap.app.tools.paths import confine, resolve
from pitap.features.patch import changes
from pitap.features.patch.changes import Change, Commit, look
from pitap.features.patch.journal import Journals
from pitap.features.patch.parse import PatchError

MAX_FILE = 64 * 2**20


class NotText(PatchError):
    """A file that can be deleted, but whose text cannot be had exactly."""


@dataclass
class PlannedFile:
    """A file before a patch and after it. None is no file."""

    path: Path
    before: str | NotText | None
    after: str | NotText | None
    # The existing file whose mode it gets: itself, or the one that it is moved from.
    origin: Path | None = None


class Workspace(Protocol):
    """Where a patch is applied. Every method blocks."""

    def locate(self, name: str) -> Path:
        """The path that a patch means by `name`. Raises if it is out of bounds."""

    def is_taken(self, path: Path, moving: Path | None) -> bool:
        """Whether something is in the way of a new file, or of the one that is `moving` there."""

    def blocks_folder(self, path: Path) -> bool:
        """Whether something other than a folder is known to be there."""

    def read(self, path: Path) -> str:
        """The exact text of a file. Raises NotText, or another error if there is no such file."""

    def check_writable(self, path: Path) -> None: ...

    def commit(self, files: Sequence[PlannedFile]) -> None:
        """Change every file, or raise an error that says what state they are in."""

    def recover(self) -> list[str] | None:
        """Undo interrupted patches. Returns what could not be undone, or None if there were none."""


class LocalDisk:
    """A folder on this machine. With pitap's `state` folder, a killed patch can be undone later."""

    def __init__(self, folder: Path | None, state: Path | None = None, umask: int = 0) -> None:
        self._folder = folder
        self._umask = umask
        self._seen: dict[Path, os.stat_result] = {}
        self._journals = None
        if folder and state:
            self._journals = Journals(state, os.path.realpath(folder), Commit)

    def locate(self, name: str) -> Path:
        path = confine(self._folder, name)
        if (resolve(self._folder, str(Path(name).parent)) / Path(name).name).is_symlink():
            raise PatchError(f"{name} is a symbolic link. Name the file that it points to: {path}")
        if name.endswith("/"):
            raise PatchError(f"{name} names a folder, not a file.")
        return path

    def is_taken(self, path: Path, moving: Path | None) -> bool:
        found = look(path)
        if found and moving in self._seen and str(moving).casefold() == str(path).casefold():
            # On a disk that ignores letter case, a file that only changes case would stand in its own way.
            return not os.path.samestat(found, self._seen[moving])
        return found is not None

    def blocks_folder(self, path: Path) -> bool:
        found = look(path)
        return found is not None and not stat.S_ISDIR(found.st_mode)

    def read(self, path: Path) -> str:
        found = look(path)
        if found is None:
            raise PatchError("there is no such file.")
        if not stat.S_ISREG(found.st_mode):
            raise PatchError("it is not a regular file.")
        self._seen[path] = found
        if found.st_size > MAX_FILE:
            raise NotText(f"it is larger than {MAX_FILE >> 20} MiB.")
        data = path.read_bytes()
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise NotText(f"it is not UTF-8 text (line {line}), and editing it could damage it.") from None

    def check_writable(self, path: Path) -> None:
        if not os.access(path, os.W_OK):
            raise PatchError("it is read-only.")

    def commit(self, files: Sequence[PlannedFile]) -> None:
        changes.commit(list(map(self._change, files)), self._journals, self._umask)

    def recover(self) -> list[str] | None:
        if self._journals is None:
            return None
        return changes.recover(self._journals)

    def _change(self, file: PlannedFile) -> Change:
        change = Change(file.path, self._seen.get(file.path), None)
        if isinstance(file.after, str):
            change.data = file.after.encode()
        if file.origin:
            change.like = self._seen[file.origin]
        return change
