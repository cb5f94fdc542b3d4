"""The settings in force: the user's own file, with a project's laid over it."""

import asyncio
import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pitap.settings import Settings
from pitap.settings.layers import NOT_FOR_PROJECTS, overlay
from pitap.settings.parsing import Problem, Unparsable, parse
from pitap.store.paths import PROJECT_SETTINGS, Paths, find_project_file
from pitap.store.settings_edits import Changes, check_edit, edit
from pitap.store.settings_file import MAX_PROJECT_FILE, NEVER_READ, Content, SettingsFile
from pitap.util.bounded import remember
from pitap.util.errors import SettingsError, UsageError
from pitap.util.files import locked, write_atomically

_REMEMBERED_FOLDERS = 1024


class NotSaved(SettingsError):
    """The disk refused a change that is otherwise in order."""


@dataclass(frozen=True)
class Layered:
    """The settings in force in one folder, where they come from, and what is wrong with their files."""

    settings: Settings
    own: Settings
    mistakes: list[Problem]
    project_file: Path | None = None
    from_project: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [mistake.message for mistake in self.mistakes]


class SettingsStore:
    """Holds the settings as they were last read.

    `refresh` reads what has changed, in a thread; await it where a request or a command begins. A folder
    that was never refreshed is read when it is first asked for, which suits a command with no event loop.
    """

    def __init__(self, paths: Paths, on_change: Callable[[], None] = lambda: None) -> None:
        # Set by a process that runs on, and calls `save_unsaved` from time to time.
        self.keeps_unsaved = False
        self._own = SettingsFile(paths.settings)
        self._lock_file = paths.state / "settings.lock"
        self._writing = threading.Lock()
        self._on_change = on_change
        self._project_of: dict[Path | None, SettingsFile | None] = {}
        self._project_file = functools.lru_cache(_REMEMBERED_FOLDERS)(_project_file)
        self._loading = threading.Lock()
        self._change_is_unannounced = False

    def get(self, folder: Path | None = None) -> Settings:
        """The settings in force in a folder, or the user's own."""
        return self.layered(folder).settings

    def layered(self, folder: Path | None = None) -> Layered:
        if folder not in self._project_of:
            self._load(folder)
        project = self._project_of[folder]
        if project is None:
            return _own_layer(self._own.content)
        return _project_layer(self._own.content, project.content, project.path)

    def hold(self, name: str, folder: Path | None = None) -> str | None:
        """Why nothing may be spent or deleted by the settings under a dotted name, or None if it may.

        A key there that is misspelled or unreadable was probably meant as a limit.
        """
        key = tuple(name.split("."))
        for mistake in self.layered(folder).mistakes:
            if mistake.affects(key):
                return f"pitap holds this until a mistake in its settings is fixed. {mistake.message}"
        return None

    async def refresh(self, folder: Path | None = None) -> None:
        """Take up any edit to the files that apply in a folder. With none, this costs a few stats."""
        if self._is_stale(folder):
            await asyncio.to_thread(self._load, folder)
        if self._change_is_unannounced:
            self._change_is_unannounced = False
            self._on_change()

    def _is_stale(self, folder: Path | None) -> bool:
        if folder not in self._project_of or self._own.is_stale():
            return True
        project = self._find_project(folder)
        if project is not self._project_of[folder]:
            return True
        return project is not None and project.is_stale()

    def _load(self, folder: Path | None) -> None:
        with self._loading:
            project = self._find_project(folder)
            changed = project is not self._project_of.get(folder, project)
            for file in filter(None, (self._own, project)):
                before = file.content
                file.load()
                changed |= before is not NEVER_READ and before is not file.content
            remember(self._project_of, folder, project, _REMEMBERED_FOLDERS)
            if changed:
                self._change_is_unannounced = True

    def _find_project(self, folder: Path | None) -> SettingsFile | None:
        path = folder and find_project_file(folder)
        return self._project_file(path) if path else None

    def update(self, changes: Changes, project: Path | None = None) -> None:
        """Set values by dotted name, or remove them where the value is None. Blocks: use a thread."""
        with self._writing:
            if project:
                self._save(_writable_project_file(project), changes)
            else:
                self._update_own(changes)
        self._load(project)

    def save_unsaved(self) -> None:
        """Try again to write the changes that the disk refused. Blocks: use a thread."""
        if self._own.unsaved:
            self.update({})

    @property
    def has_unsaved(self) -> bool:
        return bool(self._own.unsaved)

    def _update_own(self, changes: Changes) -> None:
        own = self._own
        try:
            self._save(own, changes)
            own.unsaved = []
        except NotSaved as refusal:
            if not self.keeps_unsaved:
                raise
            if not changes:
                return
            # The disk may have refused the lock, before the changes were looked at.
            self._edited(own, changes)
            own.unsaved_reason = str(refusal)
            own.unsaved = [*own.unsaved, changes]
        own.mark_stale()

    def _save(self, file: SettingsFile, changes: Changes) -> None:
        mode = 0o600 if file is self._own else 0o644
        try:
            with locked(self._lock_file):
                write_atomically(file.path, self._edited(file, changes).encode(), mode=mode)
        except OSError as error:
            raise NotSaved(f"Cannot write {file.path}: {error.strerror}.") from None

    def _edited(self, file: SettingsFile, changes: Changes) -> str:
        """A file's text with the changes. Raises if they are not valid there."""
        try:
            text = edit(file.text(), changes, str(file.path))
        except Unparsable as error:
            raise SettingsError(f"{error}. Nothing was changed.") from None
        wanted = check_edit(text, changes, str(file.path)).settings
        if file is self._own:
            return text
        own = parse(self._own.text(), str(self._own.path)).settings
        refused = set(overlay(own, wanted).refused) & {name.lower() for name in changes}
        if refused:
            raise UsageError(f"{', '.join(sorted(refused))}: {NOT_FOR_PROJECTS}.")
        return text


def _own_layer(own: Content) -> Layered:
    if own.parsed is None:
        # Defaults are no substitute: they would undo a spending limit or a disabled redemption.
        raise SettingsError(own.error)
    return Layered(own.parsed.settings, own.parsed.settings, own.problems)


@functools.lru_cache(256)
def _project_layer(own: Content, project: Content, path: Path) -> Layered:
    below = _own_layer(own)
    wanted = project.parsed.settings if project.parsed else Settings()
    merged = overlay(below.own, wanted)
    refusals = [Problem(f"{path}: {name} is ignored: {NOT_FOR_PROJECTS}") for name in merged.refused]
    mistakes = own.problems + project.problems + refusals
    return Layered(merged.settings, below.own, mistakes, path, merged.taken)


def _project_file(path: Path) -> SettingsFile:
    return SettingsFile(path, MAX_PROJECT_FILE)


def _writable_project_file(folder: Path) -> SettingsFile:
    path = find_project_file(folder) or folder / PROJECT_SETTINGS
    if path.resolve() != path.parent.parent.resolve() / PROJECT_SETTINGS:
        raise SettingsError(f"{path} is a link to another place; pitap will not write there.")
    return _project_file(path)
