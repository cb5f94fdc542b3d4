"""Changes to several of the user's files, made all together or not at all."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pitap.core.errors import PitapError


@dataclass
class Change:
    path: Path
    # The file as it was when it was read; None if there was none.
    before: os.stat_result | None
    # The new content; None removes the file.
    data: bytes | None
    # The file whose mode and owner the new content gets; None for the defaults.
    like: os.stat_result | None = None


def commit(changes: Sequence[Change]) -> None:
    """Make every change, or raise and leave every file as it was. Blocks: use a thread.

    Old files stay under another name until the end, so undoing is renaming, which works on a full disk.
    """
    work = _Work()
    try:
        # Removals come first, as a new folder may take a removed file's name.
        for change in changes:
            if change.data is None:
                work.remove(change)
        staged = [(change, work.stage(change, change.data)) for change in changes if change.data is not None]
        for change, temporary in staged:
            work.install(change, temporary)
    except BaseException as error:
        stuck = work.undo()
        if not isinstance(error, OSError):
            raise
        outcome = f"Undoing the rest failed too: {'; '.join(stuck)}." if stuck else "No file was changed."
        raise PitapError(f"Cannot change {work.current}: {error.strerror or error}. {outcome}") from None
    for kept in work.kept:
        with suppress(OSError):
            kept.unlink()


class _Work:
    def __init__(self) -> None:
        self.current = Path()
        self.kept: list[Path] = []
        self._undo: list[Callable[[], object]] = []

    def remove(self, change: Change) -> None:
        self._check(change)
        kept = _spare_name(change.path)
        change.path.rename(kept)
        self._keep(kept, change.path)

    def stage(self, change: Change, data: bytes) -> Path:
        self.current = change.path
        for folder in reversed(change.path.parents):
            if not folder.is_dir():
                folder.mkdir()
                self._undo.append(folder.rmdir)
        temporary = _spare_name(change.path)
        self._undo.append(partial(temporary.unlink, missing_ok=True))
        # A private file's text is never readable by others, not even for a moment.
        with open(temporary, "xb", opener=partial(os.open, mode=0o600 if change.like else 0o666)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if change.like:
            if os.name == "posix":
                with suppress(PermissionError):
                    os.chown(temporary, change.like.st_uid, change.like.st_gid)
            temporary.chmod(stat.S_IMODE(change.like.st_mode))
        return temporary

    def install(self, change: Change, temporary: Path) -> None:
        self._check(change)
        if change.before:
            kept = _spare_name(change.path)
            try:
                # With a link, the file's name never vanishes under an editor or a watcher.
                kept.hardlink_to(change.path)
            except OSError:
                change.path.rename(kept)
            self._keep(kept, change.path)
        temporary.replace(change.path)
        if not change.before:
            self._undo.append(change.path.unlink)

    def undo(self) -> list[str]:
        """Returns what could not be put back. Those errors name the files that hold the old text."""
        stuck = []
        for step in reversed(self._undo):
            try:
                step()
            except OSError as error:
                stuck.append(str(error))
        return stuck

    def _keep(self, kept: Path, path: Path) -> None:
        self.kept.append(kept)
        self._undo.append(partial(_restore, kept, path))

    def _check(self, change: Change) -> None:
        """Also catches two names for one file, on a disk that ignores letter case."""
        self.current = change.path
        if _stamp(look(change.path)) != _stamp(change.before):
            raise OSError("something else changed it in the meantime")


def look(path: Path) -> os.stat_result | None:
    """What is at `path`, without following a link there."""
    try:
        return path.lstat()
    except FileNotFoundError, NotADirectoryError:
        return None


def _restore(kept: Path, path: Path) -> None:
    kept.replace(path)
    # Renaming one link of a file onto another does nothing, and leaves both.
    kept.unlink(missing_ok=True)


def _stamp(found: os.stat_result | None) -> object:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns)


def _spare_name(path: Path) -> Path:
    return path.with_name(f".pitap-{os.urandom(8).hex()}")
