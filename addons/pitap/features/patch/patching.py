"""Applies a patch to a workspace. Nothing is written until every section has been worked out in memory."""

import threading
from pathlib import Path
from typing import Literal, TypedDict

from pitap.app.tools.paths import confine
from pitap.features.patch.disk import LocalDisk, NotText, PlannedFile, Workspace
from pitap.features.patch.edit import DiffLine, edit
from pitap.features.patch.parse import FileSection, PatchError, parse
from pitap.util.errors import PitapError, UsageError

MAX_DIFF_LINES = 400
_MAX_DIFF_WIDTH = 1000
# Two patches to one file take turns, where the second would otherwise fail on the first one's change.
_TURNS = threading.Lock()

type Status = Literal["A", "M", "D"]


class PatchedFile(TypedDict):
    status: Status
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


def apply(
    patch: str, folder: Path | None, state: Path | None = None, *, write: bool = True, umask: int = 0
) -> Patched:
    """Apply all of `patch` inside a folder on this machine, or raise and change nothing. Blocks."""
    with _TURNS:
        return apply_in(LocalDisk(folder, state, umask), patch, write=write)


def apply_in(workspace: Workspace, patch: str, *, write: bool = True) -> Patched:
    """Undo any interrupted patch, then apply this one. The summary or the error tells of both. Blocks."""
    sections = parse(patch)
    plan = _Plan(workspace)
    if not write:
        return _summarized("The patch applies. It would update:", list(map(plan.take, sections)))
    news = _recovery_news(workspace.recover())
    try:
        files = list(map(plan.take, sections))
        workspace.commit(plan.changes())
    except PitapError as error:
        if news:
            raise PatchError(f"{news}{error}") from None
        raise
    return _summarized(f"{news}Success. Updated the following files:", files)


def size(patch: str, folder: Path | None) -> int:
    """Roughly how many bytes `apply` would handle. Blocks."""
    total = len(patch)
    for section in parse(patch):
        try:
            total += confine(folder, section.path).stat().st_size
        except UsageError, OSError, UnicodeEncodeError:
            continue
    return total


class _Plan:
    """The workspace as the sections so far would leave it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._touched: dict[Path, PlannedFile] = {}
        self._new_folders: set[Path] = set()

    def take(self, section: FileSection) -> PatchedFile:
        handle = {"Add": self._add, "Update": self._update, "Delete": self._delete}[section.kind]
        try:
            return handle(section)
        except OSError as error:
            reason = f"{error.strerror}."
        except (PitapError, UnicodeEncodeError) as error:
            reason = str(error)
        raise PatchError(f"No file was changed. Cannot {section.kind.lower()} {section.path[:300]}: {reason}")

    def changes(self) -> list[PlannedFile]:
        return [file for file in self._touched.values() if (file.before, file.after) != (None, None)]

    def _add(self, section: FileSection) -> PatchedFile:
        return _described("A", section.path, _edit(self._vacant(section.path), "", section))

    def _update(self, section: FileSection) -> PatchedFile:
        source = self._existing(section.path)
        if source.before is not None:
            self._workspace.check_writable(source.path)
        text = source.after
        if not isinstance(text, str):
            raise PatchError(str(text))
        target = source
        if section.move_to:
            source.after = None
            target = self._vacant(section.move_to, source.path)
            target.origin = source.origin
        described = _described("M", section.move_to or section.path, _edit(target, text, section))
        if target is not source:
            described["moved_from"] = section.path
            source.origin = None
        return described

    def _delete(self, section: FileSection) -> PatchedFile:
        source = self._existing(section.path)
        text = source.after
        source.after = None
        if not isinstance(text, str):
            return {**_described("D", section.path, []), "removed": None}
        lines = []
        if text:
            lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        shown = [DiffLine("-", number, line) for number, line in enumerate(lines[: MAX_DIFF_LINES + 1], 1)]
        return {**_described("D", section.path, [shown]), "removed": len(lines)}

    def _existing(self, name: str) -> PlannedFile:
        path = self._workspace.locate(name)
        if path not in self._touched:
            content: str | NotText
            try:
                content = self._workspace.read(path)
            except NotText as error:
                content = error
            self._touched[path] = PlannedFile(path, content, content, origin=path)
        if self._touched[path].after is None:
            raise PatchError("there is no such file.")
        return self._touched[path]

    def _vacant(self, name: str, moving: Path | None = None) -> PlannedFile:
        path = self._workspace.locate(name)
        if path in self._new_folders or self._is_taken(path, moving):
            advice = "Update it, or delete it in an earlier section of the patch."
            raise PatchError(f"{name} already exists. {advice}")
        for parent in path.parents:
            if self._blocks_folder(parent):
                raise PatchError(f"{parent} is a file, not a folder.")
        self._new_folders.update(path.parents)
        return self._touched.setdefault(path, PlannedFile(path, None, None))

    def _is_taken(self, path: Path, moving: Path | None) -> bool:
        if path in self._touched:
            return self._touched[path].after is not None
        return self._workspace.is_taken(path, moving)

    def _blocks_folder(self, path: Path) -> bool:
        if path in self._touched:
            return self._touched[path].after is not None
        return self._workspace.blocks_folder(path)


def _edit(file: PlannedFile, text: str, section: FileSection) -> list[list[DiffLine]]:
    edited = edit(text, section.chunks)
    # Half of a surrogate pair fails here, before anything is written.
    edited.text.encode()
    file.after = edited.text
    return edited.hunks


def _recovery_news(stuck: list[str] | None) -> str:
    if stuck is None:
        return ""
    if stuck:
        return "\n".join(["An earlier patch was interrupted, and could be undone only in part:", *stuck, ""])
    return "An earlier patch was interrupted, and has now been undone.\n"


def _summarized(heading: str, files: list[PatchedFile]) -> Patched:
    lines = [f"{file['status']} {file['path']}" for file in files]
    return {"summary": "\n".join([heading, *lines]), "files": files}


def _described(status: Status, path: str, hunks: list[list[DiffLine]]) -> PatchedFile:
    signs = [line.sign for hunk in hunks for line in hunk]
    width = len(str(max((line.number for hunk in hunks for line in hunk), default=0)))
    rows: list[str] = []
    for hunk in hunks:
        if rows:
            rows.append("…")
        for sign, number, text in hunk[:MAX_DIFF_LINES]:
            rows.append(f"{sign}{number:>{width}} {text[:_MAX_DIFF_WIDTH]}")
        if len(rows) >= MAX_DIFF_LINES:
            rows[MAX_DIFF_LINES - 1 :] = ["…"]
            break
    return {
        "status": status,
        "path": path,
        "moved_from": None,
        "added": signs.count("+"),
        "removed": signs.count("-"),
        "diff": "\n".join(rows),
    }
