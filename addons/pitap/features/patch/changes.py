"""Changes to several of the user's files, made all together or not at all.

Old files stay under another name until the end, so undoing is renaming, which works on a full disk.
"""

import hashlib
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pitap.features.patch.journal import Journal, Journals
from pitap.util.errors import PitapError


@dataclass
class Change:
    """What one file is to become."""

    path: Path
    # The file as it was when it was read; None if there was none.
    before: os.stat_result | None
    # The new content; None removes the file.
    data: bytes | None
    # The file whose mode and owner the new content gets; None for the defaults.
    like: os.stat_result | None = None


@dataclass
class _Swap:
    """The names that one change uses."""

    path: Path
    # Where the old file waits; None if there was none.
    kept: Path | None
    staged: Path
    # Of the new content; None if the file is removed.
    digest: str | None


@dataclass
class Commit:
    """All that is needed to undo a commit, wherever it stopped."""

    swaps: list[_Swap] = field(default_factory=list)
    # Outermost first.
    new_folders: list[Path] = field(default_factory=list)
    # Every new file is staged, so one that is no longer staged has been installed.
    installing: bool = False
    # Every change is made, and only the old files are left to remove.
    complete: bool = False


def commit(changes: Sequence[Change], journals: Journals[Commit] | None = None, umask: int = 0) -> None:
    """Make every change, or raise and leave every file as it was. Blocks: use a thread.

    `umask` applies to new files and folders on top of this process's own.
    """
    parents = {folder for change in changes if change.data is not None for folder in change.path.parents}
    plan = Commit(list(map(_swap, changes)), sorted(folder for folder in parents if not folder.is_dir()))
    journal = _begin(journals, plan)
    work = _Work(umask)
    try:
        work.prepare(changes, plan)
        plan.installing = True
        if journal:
            journal.add(Commit(installing=True))
        work.install(changes, plan)
        if journal:
            journal.add(Commit(complete=True))
    except BaseException as error:
        stuck = _undo(plan)
        if journal:
            journal.discard()
        if not isinstance(error, OSError):
            raise
        outcome = "No file was changed."
        if stuck:
            outcome = f"Undoing the rest failed too: {'; '.join(stuck)}."
        raise PitapError(f"Cannot change {work.current}: {error.strerror or error}. {outcome}") from None
    _remove_old_files(plan)
    if journal:
        journal.discard()


def recover(journals: Journals[Commit]) -> list[str] | None:
    """Undo the commits whose process died. Returns what could not be undone, or None if there were none."""
    stuck: list[str] | None = None
    for journal in journals.abandoned():
        plan = journal.records[0]
        plan.installing = journal.records[-1].installing
        if journal.records[-1].complete:
            _remove_old_files(plan)
        else:
            stuck = (stuck or []) + _undo(plan)
        journal.discard()
    return stuck


def look(path: Path) -> os.stat_result | None:
    """What is at `path`, without following a link there."""
    try:
        return path.lstat()
    except FileNotFoundError, NotADirectoryError:
        return None


class _Work:
    """Carries a commit out, and knows which file it is at."""

    def __init__(self, umask: int) -> None:
        self.current = Path()
        self._umask = umask

    def prepare(self, changes: Sequence[Change], plan: Commit) -> None:
        pairs = list(zip(changes, plan.swaps, strict=True))
        # Removals come first, as a new folder may take a removed file's name.
        for change, swap in pairs:
            if change.data is None and swap.kept:
                self._check(change)
                change.path.rename(swap.kept)
        for folder in plan.new_folders:
            self.current = folder
            folder.mkdir(0o777 & ~self._umask, exist_ok=True)
        for change, swap in pairs:
            if change.data is not None:
                self._stage(change, change.data, swap.staged)

    def install(self, changes: Sequence[Change], plan: Commit) -> None:
        for change, swap in zip(changes, plan.swaps, strict=True):
            if change.data is not None:
                self._install(change, swap)

    def _stage(self, change: Change, data: bytes, staged: Path) -> None:
        self.current = change.path
        mode = 0o666 & ~self._umask
        if change.like:
            # A private file's text is never readable by others, not even for a moment.
            mode = 0o600
        with open(staged, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if change.like:
            if os.name == "posix":
                with suppress(PermissionError):
                    os.chown(staged, change.like.st_uid, change.like.st_gid)
            staged.chmod(stat.S_IMODE(change.like.st_mode))

    def _install(self, change: Change, swap: _Swap) -> None:
        self._check(change)
        if swap.kept:
            try:
                # With a link, the file's name never vanishes under an editor or a watcher.
                swap.kept.hardlink_to(change.path)
            except OSError:
                change.path.rename(swap.kept)
        swap.staged.replace(change.path)

    def _check(self, change: Change) -> None:
        """Refuse a file that changed. Also catches two names for one file, where letter case is ignored."""
        self.current = change.path
        if _stamp(look(change.path)) != _stamp(change.before):
            raise OSError("something else changed it in the meantime")


def _swap(change: Change) -> _Swap:
    swap = _Swap(change.path, None, _spare_name(change.path), None)
    if change.before:
        swap.kept = _spare_name(change.path)
    if change.data is not None:
        swap.digest = hashlib.sha256(change.data).hexdigest()
    return swap


def _begin(journals: Journals[Commit] | None, plan: Commit) -> Journal[Commit] | None:
    if journals is None:
        return None
    try:
        journal = journals.begin()
        journal.add(plan)
    except OSError, UnicodeEncodeError:
        # A sandbox may allow writing in the workspace alone. Errors and signals are undone all the same.
        return None
    return journal


def _undo(plan: Commit) -> list[str]:
    """Put the old files back. Returns the failures, which name the files that hold the old text."""
    stuck = []
    for swap in plan.swaps:
        try:
            _withdraw(swap, plan.installing)
        except OSError as error:
            stuck.append(str(error))
    for folder in reversed(plan.new_folders):
        with suppress(OSError):
            folder.rmdir()
    for swap in plan.swaps:
        try:
            _restore(swap)
        except OSError as error:
            stuck.append(str(error))
    return stuck


def _withdraw(swap: _Swap, installing: bool) -> None:
    if look(swap.staged):
        swap.staged.unlink()
    elif installing and not swap.kept and _holds_new_content(swap):
        swap.path.unlink()


def _restore(swap: _Swap) -> None:
    if not swap.kept or not look(swap.kept):
        return
    if look(swap.path) and not swap.path.samefile(swap.kept) and not _holds_new_content(swap):
        raise OSError(f"{swap.path} has changed since, so its old text stays in {swap.kept}")
    swap.kept.replace(swap.path)
    # Renaming one link of a file onto another does nothing, and leaves both.
    swap.kept.unlink(missing_ok=True)


def _holds_new_content(swap: _Swap) -> bool:
    return swap.path.is_file() and hashlib.sha256(swap.path.read_bytes()).hexdigest() == swap.digest


def _remove_old_files(plan: Commit) -> None:
    for swap in plan.swaps:
        if swap.kept:
            with suppress(OSError):
                swap.kept.unlink()


def _stamp(found: os.stat_result | None) -> object:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns)


def _spare_name(path: Path) -> Path:
    return path.with_name(f".pitap-{os.urandom(8).hex()}")
