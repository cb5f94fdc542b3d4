"""One settings file, and the last good values that were read from it."""

import os
import stat
import threading
from dataclasses import dataclass, field
from pathlib import Path

from pitap.settings.parsing import Parsed, Problem, Unparsable, decode, parse
from pitap.store.settings_edits import Changes, edit
from pitap.util.errors import PitapError, SettingsError

MAX_FILE = 2**20
MAX_PROJECT_FILE = 2**16


def read_text(path: Path, limit: int = MAX_FILE) -> str:
    """The text of a settings file, or "" if there is none. Raises SettingsError."""
    try:
        found = path.stat()
        if found.st_size > limit or not stat.S_ISREG(found.st_mode):
            raise SettingsError(f"{path}: settings must be a regular file of at most {limit // 1024} KiB")
        with path.open("rb") as file:
            return decode(file.read(limit), str(path))
    except FileNotFoundError:
        _refuse_broken_link(path)
        return ""
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None


def _refuse_broken_link(path: Path) -> None:
    """Behind such a link are settings that cannot be seen just now, which is not the same as none."""
    for step in (path, *path.parents):
        if step.is_symlink() and not step.exists():
            raise SettingsError(f"{step} is a link to {step.readlink()}, which is missing")


@dataclass(frozen=True, eq=False)
class Content:
    """What a file gave when it was last read."""

    # None until the file has been usable once.
    parsed: Parsed | None = None
    problems: list[Problem] = field(default_factory=list)
    # Why the file as a whole cannot be used now.
    error: str | None = None


NEVER_READ = Content()


class SettingsFile:
    """A settings file. `content` stays as it is until `load` is called, which any thread may do."""

    def __init__(self, path: Path, limit: int = MAX_FILE) -> None:
        self.path = path
        self.limit = limit
        self.content = NEVER_READ
        # Changes that are in force although the disk has refused them, oldest first.
        self.unsaved: list[Changes] = []
        self.unsaved_reason = ""
        self._loaded_stamp: object = None
        self._loading = threading.Lock()

    def is_stale(self) -> bool:
        """Whether `load` may find something new. This costs one stat."""
        return self._stamp() != self._loaded_stamp

    def mark_stale(self) -> None:
        self._loaded_stamp = None

    def text(self) -> str:
        """The file's text, with the unsaved changes."""
        text = read_text(self.path, self.limit)
        for changes in self.unsaved:
            text = edit(text, changes, str(self.path))
        return text

    def load(self) -> None:
        """Read the file again if it has changed. Blocks: use a thread."""
        with self._loading:
            stamp = self._stamp()
            if stamp == self._loaded_stamp:
                return
            try:
                parsed = parse(self.text(), str(self.path), self.content.parsed)
                self.content = Content(parsed, parsed.problems + self._unsaved_problems())
            except Unparsable as error:
                self._keep_last_good(error)
            except PitapError as error:
                self._keep_last_good(error)
                # The cause, such as a lack of descriptors, may pass without any change to the file.
                stamp = None
            self._loaded_stamp = stamp

    def _keep_last_good(self, error: PitapError) -> None:
        last_good = self.content.parsed
        instead = "The last good settings apply." if last_good else "The file is ignored."
        doubts = []
        if last_good:
            doubts = [key for problem in last_good.problems for key in problem.doubts]
        if isinstance(error, Unparsable):
            doubts += error.at_fault if last_good else error.mentioned
        problems = [Problem(f"{error}. {instead}", tuple(doubts))]
        if problems != self.content.problems:
            self.content = Content(last_good, problems, str(error))

    def _unsaved_problems(self) -> list[Problem]:
        if not self.unsaved:
            return []
        consequence = "Your change applies while the daemon runs, and is saved as soon as it can be."
        return [Problem(f"{self.unsaved_reason} {consequence}")]

    def _stamp(self) -> object:
        try:
            found = self.path.stat()
        except OSError as error:
            return error.errno, os.path.lexists(self.path)
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
