"""The workspace as pi's own tools see it. Every read, write and delete is a call of one of them."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pitap.app.tools.agent import AgentTools, Outcome, Refused, Unreachable
from pitap.features.patch.disk import LocalDisk, NotText, PlannedFile
from pitap.features.patch.journal import Journal, Journals
from pitap.features.patch.parse import PatchError
from pitap.features.patch.replacements import replacements
from pitap.util.errors import PitapError

# `read` gives 50 KiB at a time, and goes through the whole file for each.
MAX_FILE = 8 * 2**20
_USE_EDIT = "Use the edit tool."


@dataclass
class _Write:
    """A file's text is set. Without a text `before`, the file is new."""

    path: Path
    before: str | None
    after: str


@dataclass
class _Removal:
    """A file loses its name: it is deleted, or renamed over an empty file that holds its place."""

    path: Path
    text: str | None
    moved_to: Path | None = None


@dataclass
class _Step:
    """A journal's record of one call that changes files, made just before it."""

    write: _Write | None = None
    removals: list[_Removal] = field(default_factory=list)
    new_folders: list[Path] = field(default_factory=list)


class PiWorkspace:
    """A `Workspace` behind pi's tools. Make it on the event loop, and use it in a thread."""

    def __init__(self, tools: AgentTools, state: Path) -> None:
        self._tools = tools
        self._loop = asyncio.get_running_loop()
        self._disk = LocalDisk(tools.folder)
        self._journals = Journals(state, f"{tools.folder} through {tools.sources.get('write')}", _Step)
        # An undo goes on after the user has pressed Escape.
        self._undoing = False

    def locate(self, name: str) -> Path:
        path = self._tools.locate(name)
        self._disk.locate(name)
        return path

    def is_taken(self, path: Path, moving: Path | None) -> bool:
        return self._exists(path)

    def blocks_folder(self, path: Path) -> bool:
        return self._tools.is_local and self._disk.blocks_folder(path)

    def read(self, path: Path) -> str:
        if not self._tools.is_local:
            text = self._read_pages(path)
            if "\ufffd" in text:
                raise NotText("it may not be UTF-8 text, and editing it could damage it.")
            return text
        exact = self._disk.read(path)
        if len(exact) > MAX_FILE:
            raise NotText(f"it is larger than {MAX_FILE >> 20} MiB. {_USE_EDIT}")
        if self._read_pages(path) != exact:
            raise NotText(f"pi's read tool does not show it as it is on the disk. {_USE_EDIT}")
        return exact

    def check_writable(self, path: Path) -> None:
        if self._tools.is_local:
            self._disk.check_writable(path)

    def commit(self, files: Sequence[PlannedFile]) -> None:
        try:
            writes, removals = self._arrange(files)
            journal = self._journals.begin()
        except (PitapError, OSError) as error:
            raise PatchError(f"No file was changed: {error}") from None
        with closing(journal):
            try:
                self._carry_out(writes, removals, journal)
            except (Refused, OSError) as error:
                stuck = self._undo(journal)
                if stuck:
                    raise PatchError(f"{error} The patch is partly applied: {' '.join(stuck)}") from None
                raise PatchError(f"No file was changed. {error}") from None
            journal.discard()

    def recover(self) -> list[str] | None:
        stuck: list[str] | None = None
        for journal in self._journals.abandoned():
            stuck = (stuck or []) + self._undo(journal)
        return stuck

    def _arrange(self, files: Sequence[PlannedFile]) -> tuple[list[_Write], list[_Removal]]:
        """The calls to make. A file that moves is edited where it is, so it keeps its mode."""
        removals = {
            file.path: _Removal(file.path, _text(file.before)) for file in files if file.after is None
        }
        writes = []
        for file in files:
            if not isinstance(file.after, str):
                continue
            if isinstance(file.before, NotText):
                raise PatchError(f"{self._tools.spell(file.path)} could not be put back, as {file.before}")
            if file.before is None and file.origin in removals and removals[file.origin].text is not None:
                moved = removals[file.origin]
                moved.moved_to = file.path
                writes += [_Write(moved.path, moved.text, file.after), _Write(file.path, None, "")]
            elif self._has_its_mode(file):
                writes.append(_Write(file.path, file.before, file.after))
            else:
                raise PatchError("a move onto a name that the same patch frees or fills needs two patches.")
        if removals:
            self._tools.require("bash")
        return [write for write in writes if write.before != write.after], list(removals.values())

    def _has_its_mode(self, file: PlannedFile) -> bool:
        """Whether setting the text is enough. `write` cannot give a file the mode of another."""
        if file.origin is None or file.origin == file.path:
            return True
        if file.before is None or not self._tools.is_local:
            return False
        return file.origin.stat().st_mode == file.path.stat().st_mode

    def _carry_out(self, writes: list[_Write], removals: list[_Removal], journal: Journal[_Step]) -> None:
        edited = {write.path for write in writes}
        for removal in removals:
            if removal.path not in edited:
                self._ask_guards(removal.path)
        for write in writes:
            step = _Step(write)
            if write.before is None and self._tools.is_local:
                if self._exists(write.path):
                    raise Refused(f"Something else has made {self._tools.spell(write.path)} in the meantime.")
                step.new_folders = [folder for folder in write.path.parents if not folder.exists()]
            journal.add(step)
            try:
                self._write(write.path, write.before, write.after)
            except Refused as error:
                raise Refused(f"Cannot change {self._tools.spell(write.path)}: {error}") from None
        if removals:
            # Last, and in one call, as not every deleted file can be written again.
            journal.add(_Step(removals=removals))
            self._remove(removals)

    def _ask_guards(self, path: Path) -> None:
        """Show the guards of `edit` a file that is about to go, with an edit that can change nothing."""
        arguments = {"path": self._tools.spell(path), "edits": [{"oldText": "", "newText": ""}]}
        outcome = self._wait(self._tools.execute("edit", arguments, False))
        # Only the tool itself says this, and only once it has found the file writable.
        if "oldText must not be empty" not in outcome.text:
            raise Refused(f"Cannot remove {self._tools.spell(path)}: pi's edit tool said: {outcome.text}")

    def _write(self, path: Path, before: str | None, after: str) -> None:
        """Prefer `edit`, which checks the old text against the real file and leaves the rest alone."""
        name = self._tools.spell(path)
        edits = None
        if before is not None:
            edits = replacements(before, after)
        if edits:
            self._run("edit", path=name, edits=edits)
        elif self._tools.is_local or not (before or "").strip() or self._undoing:
            self._run("write", path=name, content=after)
        else:
            raise Refused(f"its mixed line endings cannot be kept in this workspace. {_USE_EDIT}")

    def _remove(self, removals: list[_Removal]) -> None:
        quote = self._tools.quote
        commands = [f"mv -f {quote(each.path)} {quote(each.moved_to)}" for each in removals if each.moved_to]
        deleted = [quote(each.path) for each in removals if not each.moved_to]
        if deleted:
            commands.append(f"rm {' '.join(deleted)}")
        self._run("bash", command=" && ".join(commands))
        if self._tools.is_local and any(self._exists(each.path) for each in removals):
            raise Refused("pi's bash tool does not see the same files as its write tool.")

    def _undo(self, journal: Journal[_Step]) -> list[str]:
        """Take back the journal's steps, and return what is left changed."""
        stuck = []
        self._undoing = True
        try:
            for step in reversed(journal.records):
                for change in filter(None, (step.write, *step.removals)):
                    stuck += self._take_back(change)
                for folder in step.new_folders:
                    with suppress(OSError):
                        folder.rmdir()
        except Unreachable as error:
            return [*stuck, f"{error} The next patch will undo the rest."]
        finally:
            self._undoing = False
        journal.discard()
        return stuck

    def _take_back(self, change: _Write | _Removal) -> list[str]:
        try:
            if isinstance(change, _Write):
                self._take_back_write(change)
            else:
                self._take_back_removal(change)
        except Unreachable:
            raise
        except (Refused, PatchError, OSError) as error:
            return [f"{self._tools.spell(change.path)} is not restored: {error}"]
        return []

    def _take_back_write(self, write: _Write) -> None:
        now = None
        if self._exists(write.path):
            now = self._look_at(write.path)
        if now == write.before:
            return
        # A write that was cut short leaves the start of its text.
        if now is None or not write.after.startswith(now):
            raise Refused("something else has changed it since.")
        if write.before is not None:
            self._write(write.path, now, write.before)
        elif self._tools.is_local:
            # The patch's own file must go even where bash is off.
            write.path.unlink()
        else:
            self._run("bash", command=f"rm {self._tools.quote(write.path)}")

    def _take_back_removal(self, removal: _Removal) -> None:
        if self._exists(removal.path):
            return
        if removal.moved_to:
            quote = self._tools.quote
            self._run("bash", command=f"mv {quote(removal.moved_to)} {quote(removal.path)}")
        elif removal.text is None:
            raise Refused("it is deleted, and was not text.")
        else:
            self._run("write", path=self._tools.spell(removal.path), content=removal.text)

    def _look_at(self, path: Path) -> str:
        """The text of a file that the patch has written, which may have lines too long for `read`."""
        if self._tools.is_local:
            return self._disk.read(path)
        return self._read_pages(path)

    def _read_pages(self, path: Path) -> str:
        lines: list[str] = []
        size = 0
        while size <= MAX_FILE:
            page = self._run("read", path=self._tools.spell(path), offset=len(lines) + 1)
            if page.image is not None:
                raise NotText("it is an image.")
            if not page.truncation or not page.truncation.truncated:
                return "\n".join([*lines, page.text])
            if not page.truncation.output_lines:
                raise NotText(f"line {len(lines) + 1} is too long for pi's read tool. {_USE_EDIT}")
            # pi's advice on how to continue follows the lines.
            lines += page.text.split("\n")[: page.truncation.output_lines]
            size += len(page.text)
        raise NotText(f"it is larger than {MAX_FILE >> 20} MiB. {_USE_EDIT}")

    def _exists(self, path: Path) -> bool:
        return self._wait(self._tools.exists(path, undoing=self._undoing))

    def _run(self, tool: str, **arguments: object) -> Outcome:
        return self._wait(self._tools.run(tool, arguments, undoing=self._undoing))

    def _wait[T](self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()


def _text(content: str | NotText | None) -> str | None:
    if isinstance(content, str):
        return content
    return None
