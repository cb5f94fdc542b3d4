"""Applies a patch to a workspace. Nothing is written until every section has been worked out in memory."""

import os
import stat
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from pitap.core.errors import UsageError
from pitap.core.patch.edit import DiffLine, edit
from pitap.core.patch.parse import PatchError, Section, parse
from pitap.store.changes import Change, commit, look
from pitap.tools.kit.workspace import confine, resolve

MAX_FILE = 64 * 2**20
MAX_DIFF_LINES = 400
_MAX_DIFF_WIDTH = 1000
# Two patches to one file take turns, where the second would otherwise fail on the first one's change.
_TURNS = threading.Lock()


class PatchedFile(TypedDict):
    status: Literal["A", "M", "D"]
    path: str
    moved_from: str | None
    added: int
    # None for a deleted file that is not text.
    removed: int | None
    # For display: a sign, a line number and the text on each line, and `…` where lines are skipped.
    diff: str


class Patched(TypedDict):
    summary: str
    files: list[PatchedFile]


def apply(patch: str, folder: Path | None, *, write: bool = True) -> Patched:
    """Apply all of `patch` inside `folder`, or raise and change nothing. Blocks."""
    plan = _Plan(folder)
    sections = parse(patch)
    with _TURNS:
        files = [plan.take(section) for section in sections]
        if write:
            commit(plan.changes())
    heading = "Success. Updated the following files:" if write else "The patch applies. It would update:"
    return {"summary": "\n".join([heading, *(f"{f['status']} {f['path']}" for f in files)]), "files": files}


def size(patch: str, folder: Path | None) -> int:
    """Roughly how many bytes `apply` would handle. Blocks."""
    total = len(patch)
    for section in parse(patch):
        try:
            total += confine(folder, section.path).stat().st_size
        except UsageError, OSError, UnicodeEncodeError:
            continue
    return total


@dataclass
class _Plan:
    """The workspace as the sections so far would leave it."""

    folder: Path | None
    touched: dict[Path, Change] = field(default_factory=dict)
    new_folders: set[Path] = field(default_factory=set)

    def take(self, section: Section) -> PatchedFile:
        try:
            return self._take(section)
        except (PatchError, UsageError, OSError, UnicodeEncodeError) as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else error
            message = f"No file was changed. Cannot {section.kind.lower()} {section.path[:300]}: {reason}"
            raise PatchError(message) from None

    def _take(self, section: Section) -> PatchedFile:
        if section.kind == "Add":
            target, text = self._vacant(section.path), ""
            source = target
        else:
            source = target = self._existing(section.path)
            if section.kind == "Delete":
                return self._delete(section.path, source)
            if source.before and not os.access(source.path, os.W_OK):
                raise PatchError("it is read-only.")
            text = _text(source.data)
            source.data = None
            if section.move_to:
                target = self._vacant(section.move_to, source)
                target.like = source.like
        edited = edit(text, section.chunks)
        target.data = edited.text.encode()
        status: Literal["A", "M"] = "A" if section.kind == "Add" else "M"
        moved_from = section.path if target is not source else None
        return _described(status, section.move_to or section.path, moved_from, edited.hunks)

    def changes(self) -> list[Change]:
        return [change for change in self.touched.values() if change.before or change.data is not None]

    def _delete(self, name: str, source: Change) -> PatchedFile:
        data, source.data = source.data, None
        try:
            lines = _text(data).replace("\r\n", "\n").removesuffix("\n").split("\n") if data else []
        except PatchError:
            return {**_described("D", name, None, []), "removed": None}
        shown = [DiffLine("-", number, line) for number, line in enumerate(lines[: MAX_DIFF_LINES + 1], 1)]
        return {**_described("D", name, None, [shown]), "removed": len(lines)}

    def _locate(self, name: str) -> Path:
        path = confine(self.folder, name)
        if (resolve(self.folder, str(Path(name).parent)) / Path(name).name).is_symlink():
            raise PatchError(f"{name} is a symbolic link. Name the file that it points to: {path}")
        if name.endswith("/"):
            raise PatchError(f"{name} names a folder, not a file.")
        return path

    def _existing(self, name: str) -> Change:
        path = self._locate(name)
        if path not in self.touched and (found := look(path)):
            if not stat.S_ISREG(found.st_mode):
                raise PatchError("it is not a regular file.")
            with path.open("rb") as file:
                self.touched[path] = Change(path, found, file.read(MAX_FILE + 1), like=found)
        if path not in self.touched or self.touched[path].data is None:
            raise PatchError("there is no such file.")
        return self.touched[path]

    def _vacant(self, name: str, moving: Change | None = None) -> Change:
        path = self._locate(name)
        # On a disk that ignores letter case, a file that only changes case would stand in its own way.
        recased = moving is not None and _same_but_for_case(moving, path)
        if path in self.new_folders or (self._occupant(path) and not recased):
            advice = "Update it, or delete it in an earlier section of the patch."
            raise PatchError(f"{name} already exists. {advice}")
        if blocker := next((parent for parent in path.parents if self._occupant(parent) == "file"), None):
            raise PatchError(f"{blocker} is a file, not a folder.")
        self.new_folders.update(path.parents)
        return self.touched.setdefault(path, Change(path, None, None))

    def _occupant(self, path: Path) -> Literal["file", "folder"] | None:
        if path in self.touched:
            return None if self.touched[path].data is None else "file"
        found = look(path)
        return None if found is None else "folder" if stat.S_ISDIR(found.st_mode) else "file"


def _same_but_for_case(source: Change, path: Path) -> bool:
    found = look(path)
    alike = str(source.path).casefold() == str(path).casefold()
    return alike and bool(found and source.before and os.path.samestat(found, source.before))


def _text(data: bytes | None) -> str:
    assert data is not None
    if len(data) > MAX_FILE:
        raise PatchError(f"it is larger than {MAX_FILE >> 20} MiB.")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PatchError(f"it is not UTF-8 text (line {line}), and editing it could damage it.") from None


def _described(
    status: Literal["A", "M", "D"], path: str, moved_from: str | None, hunks: list[list[DiffLine]]
) -> PatchedFile:
    signs = [line.sign for hunk in hunks for line in hunk]
    width = len(str(max((line.number for hunk in hunks for line in hunk), default=0)))
    rows: list[str] = []
    for hunk in hunks:
        rows += ["…"] * bool(rows)
        rows += [
            f"{s}{number:>{width}} {text[:_MAX_DIFF_WIDTH]}" for s, number, text in hunk[:MAX_DIFF_LINES]
        ]
        if len(rows) >= MAX_DIFF_LINES:
            rows[MAX_DIFF_LINES - 1 :] = ["…"]
            break
    return {
        "status": status,
        "path": path,
        "moved_from": moved_from,
        "added": signs.count("+"),
        "removed": signs.count("-"),
        "diff": "\n".join(rows),
    }
