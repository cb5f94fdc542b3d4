"""The settings files: read again whenever they change, and edited without losing comments."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pitap.core.errors import SettingsError, UsageError
from pitap.core.settings import Settings
from pitap.core.settings.layers import Key, overlay, parse, unknown_keys
from pitap.store.files import locked, write_atomically
from pitap.store.paths import PROJECT_SETTINGS, Paths

MAX_FILE = 2**20


class SettingsFile:
    """One file, and the last good settings that were read from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings: Settings | None = None
        self.error: str | None = None
        self._stamp: object = object()

    def refresh(self) -> bool:
        """Whether the file has changed. When it has not, this costs one stat."""
        try:
            stat = self.path.stat()
            stamp: object = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            self.settings, self.error = parse(self.read(), str(self.path)), None
        except SettingsError as error:
            self.error = str(error)
        return True

    def read(self) -> str:
        try:
            if self.path.stat().st_size > MAX_FILE or not self.path.is_file():
                raise SettingsError(f"{self.path}: settings must be a regular file of at most 1 MiB")
            return self.path.read_bytes().decode("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise SettingsError(f"{self.path}: save this file as UTF-8 (at line {line})") from None
        except OSError as error:
            raise SettingsError(f"{self.path}: {error.strerror}") from None


@dataclass(frozen=True)
class Layered:
    """The settings in force in one folder, and where they come from."""

    settings: Settings
    own: Settings
    project_file: Path | None = None
    from_project: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class SettingsStore:
    def __init__(self, paths: Paths, on_change: Callable[[], None] = lambda: None) -> None:
        self._own = SettingsFile(paths.settings)
        self._lock = paths.state / "settings.lock"
        self._on_change = on_change
        self._project_file = functools.lru_cache(256)(SettingsFile)
        self._layered = functools.lru_cache(256)(self._layer)
        self._held: dict[Path | None, Layered] | None = None

    @contextmanager
    def steady(self) -> Iterator[None]:
        """Look at the files once for all that is asked within. Do not wait inside it."""
        self._held = {}
        try:
            yield
        finally:
            self._held = None

    def get(self, folder: Path | None = None) -> Settings:
        """The settings in force in a folder, or the user's own. Cheap enough for every turn."""
        return self.layered(folder).settings

    def layered(self, folder: Path | None = None) -> Layered:
        held = {} if self._held is None else self._held
        if folder not in held:
            held[folder] = self._read(folder)
        return held[folder]

    def _read(self, folder: Path | None) -> Layered:
        path = find_project_file(folder) if folder else None
        project = self._project_file(path) if path else None
        changed = self._own.refresh() | (project is not None and project.refresh())
        if changed:
            self._layered.cache_clear()
        layered = self._layered(project)
        if changed:
            self._on_change()
        return layered

    def _layer(self, project: SettingsFile | None) -> Layered:
        own = self._own.settings
        if own is None:
            # Defaults are no substitute: they would undo a spending limit or a disabled redemption.
            raise SettingsError(self._own.error)
        problems = _problems(self._own)
        if project is None:
            return Layered(own, own, problems=problems)
        merged, taken, refused = overlay(own, project.settings or Settings())
        problems += _problems(project)
        problems += [f"{project.path}: {name} is ignored: {_NOT_FOR_PROJECTS}" for name in refused]
        return Layered(merged, own, project.path, taken, problems)

    def update(self, changes: Mapping[str, object], project: Path | None = None) -> None:
        """Set values by dotted name, or remove them where the value is None. Blocks: use a thread."""
        import tomlkit

        file = SettingsFile(self._own.path)
        if project:
            file = SettingsFile(find_project_file(project) or project / PROJECT_SETTINGS)
            if file.path.resolve() != file.path.parent.parent.resolve() / PROJECT_SETTINGS:
                raise SettingsError(f"{file.path} is a link to another place; pitap will not write there.")
        with locked(self._lock):
            text = file.read()
            try:
                document = tomlkit.parse(text)
            except tomlkit.exceptions.TOMLKitError as error:
                raise SettingsError(f"{file.path}: {error}. Nothing was changed.") from None
            for name, value in changes.items():
                _assign(document, split_name(name), value)
            edited = tomlkit.dumps(document)
            if "\r\n" in text:
                edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
            settings = parse(edited, f"Nothing was changed in {file.path}")
            _refuse_unknown(settings, [split_name(name) for name in changes if changes[name] is not None])
            if project:
                own = parse(self._own.read(), str(self._own.path))
                if refused := set(overlay(own, settings)[2]) & {name.lower() for name in changes}:
                    raise UsageError(f"{', '.join(sorted(refused))}: {_NOT_FOR_PROJECTS}.")
            write_atomically(file.path, edited.encode(), mode=0o644 if project else 0o600)


_NOT_FOR_PROJECTS = "a project's settings cannot raise spending or change routing, trust or records"


def find_project_file(folder: Path) -> Path | None:
    # Unlike Path.is_file, this does not raise at a parent's `.pi` that belongs to someone else.
    return next(filter(os.path.isfile, _candidates(folder)), None)


@functools.lru_cache(256)
def _candidates(folder: Path) -> list[Path]:
    return [parent / PROJECT_SETTINGS for parent in (folder, *folder.parents)]


def split_name(name: str) -> Key:
    """The parts of a dotted TOML key, such as `models."gpt-5.5".tiers`."""
    import tomllib

    try:
        level: Any = tomllib.loads(f"{name} = 0")
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{name!r} is not a setting's name. `pitap config` lists them.") from None
    parts = []
    while isinstance(level, dict):
        part, level = next(iter(level.items()))
        parts.append(part)
    return tuple(parts)


def _assign(table: MutableMapping[str, Any], key: Key, value: object) -> None:
    name = next((present for present in table if present.lower() == key[0].lower()), key[0])
    if len(key) > 1:
        if name not in table and value is not None:
            for part in reversed(key[1:]):
                value = {part: value}
            table[name] = value
        elif isinstance(table.get(name), MutableMapping):
            _assign(table[name], key[1:], value)
        elif value is not None:
            raise UsageError(f"{name} holds a value, not a table of settings.")
    elif value is None:
        table.pop(name, None)
    else:
        table[name] = value


def _refuse_unknown(settings: Settings, written: list[Key]) -> None:
    for unknown in unknown_keys(settings):
        for key in written:
            ours, theirs = f"{'.'.join(key).lower()}.", f"{unknown.lower()}."
            if ours.startswith(theirs) or theirs.startswith(ours):
                raise UsageError(
                    f"{unknown} is not a setting. A name with a dot needs quotes: 'models.\"gpt-5.5\".tiers'."
                )


def _problems(file: SettingsFile) -> list[str]:
    problems = [f"{file.path}: {name} is not a setting" for name in unknown_keys(file.settings)]
    if file.error:
        instead = "The last good settings apply." if file.settings else "The file is ignored."
        problems.insert(0, f"{file.error}. {instead}")
    return problems
