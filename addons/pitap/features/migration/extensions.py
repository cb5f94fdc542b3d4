"""The pi extensions that pitap replaces: their settings files, and whether pi still loads them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pitap.features.migration.plan import Found
from pitap.features.migration.rules import SOURCES
from pitap.store.settings_file import read_text
from pitap.util.errors import SettingsError

# Each extension's npm packages. Another `pi-voice` exists, so a scope counts, except where forks are usual.
_PACKAGES = {
    "pi-better-openai": r"(@[^/]+/)?pi-better-openai",
    "pi-codex-api": r"@99percentpeople/pi-codex-api",
    "pi-voice": r"@nothumanwork/pi-voice",
    "pi-codex-minimal-tools": r"@oai404iao/pi-codex-(minimal-tools|core|web-search|imagegen)",
    "pi-widgets": r"@kyaulabs/pi-widgets",
}


def settings_files(agent_dir: Path, folder: Path | None) -> tuple[list[Found], list[str]]:
    """What the extensions have stored, and a message for each file that cannot be read."""
    found = []
    problems = []
    for source in SOURCES:
        for home in _homes(agent_dir, folder if source.per_project else None):
            path = home / source.file
            try:
                content = _read(path)
            except SettingsError as error:
                problems.append(str(error))
                continue
            if source.namespace:
                content = _part(content, source.namespace)
            if content is not None:
                found.append(Found(source, path, home != agent_dir, content))
    return found, list(dict.fromkeys(problems))


def _part(content: object, namespace: str) -> object:
    """One extension's part of a shared file, or None."""
    if not isinstance(content, dict):
        return None
    return next((part for key, part in content.items() if key.lower() == namespace), None)


@dataclass(frozen=True)
class Loaded:
    """An extension that pi loads beside pitap, and how to be rid of it."""

    extension: str
    remedy: str

    @property
    def warning(self) -> str:
        return f"pi still loads {self.extension}, which clashes with pitap. {self.remedy}"


def still_loaded(agent_dir: Path, folder: Path | None) -> list[Loaded]:
    """The replaced extensions that pi's settings and folders would have it load."""
    return [loaded for home in _homes(agent_dir, folder) for loaded in _loaded_from(home, home != agent_dir)]


def loaded_among(files: Iterable[str]) -> list[Loaded]:
    """The replaced extensions among the files of a running pi, which include those on its command line."""
    names = dict.fromkeys(_named(_source_of(file)) for file in files)
    remedy = "Remove it from pi, or leave out its `-e`, and start pi again."
    return [Loaded(name, remedy) for name in names if name]


def _source_of(file: str) -> str:
    """`npm:NAME` for a file of an npm package, and otherwise its path."""
    return re.sub(r".*/node_modules/((@[^/]+/)?[^/]+).*", r"npm:\1", Path(file).as_posix())


def _loaded_from(home: Path, in_project: bool) -> Iterator[Loaded]:
    settings: object = None
    with suppress(SettingsError):
        settings = _read(home / "settings.json")
    yield from _as_packages(settings, in_project)
    yield from _as_paths(settings, home)


def _as_packages(settings: object, in_project: bool) -> Iterator[Loaded]:
    remove = "pi remove -l" if in_project else "pi remove"
    for entry in _listed(settings, "packages"):
        source = entry.get("source") if isinstance(entry, dict) else entry
        if not isinstance(source, str):
            continue
        name = _named(source)
        if not name or _filtered_out(name, entry):
            continue
        if source.startswith("npm:"):
            yield Loaded(name, f"Run `{remove} {source}`.")
        else:
            # A URL may hold a password, and a local path is relative to the settings file.
            yield Loaded(name, f"Run `{remove} SOURCE`, with the source that `pi list` shows.")


def _as_paths(settings: object, home: Path) -> Iterator[Loaded]:
    paths = [path for path in _listed(settings, "extensions") if isinstance(path, str)]
    disabled = {_named(path[1:]) for path in paths if path.startswith(("-", "!"))}
    for name in _PACKAGES:
        if name in disabled:
            continue
        copy = home / "extensions" / name
        if name in map(_named, paths):
            yield Loaded(name, f"Take it out of `extensions` in {home / 'settings.json'}.")
        elif any(os.access(copy / file, os.F_OK) for file in ("package.json", "index.ts", "index.js")):
            yield Loaded(name, f"Move {copy} elsewhere.")


def _named(source: str) -> str | None:
    """The replaced extension that an npm name, a URL or a path stands for, if any."""
    if source.startswith("npm:"):
        return next((name for name, npm in _PACKAGES.items() if re.match(f"npm:{npm}(@|$)", source)), None)
    parts = re.split(r"[/\\:@#]|\.git\b", source)
    return next((part for part in reversed(parts) if part in _PACKAGES), None)


def _filtered_out(name: str, entry: object) -> bool:
    """Whether a package's filter leaves none of its extensions, as after `pi config`."""
    if not isinstance(entry, dict) or ("extensions" not in entry and entry.get("autoload") is not False):
        return False
    patterns = [str(pattern) for pattern in _listed(entry, "extensions")]
    one_of_two = name == "pi-widgets" and len(patterns) == 1 and "*" not in patterns[0]
    return not one_of_two and all(pattern.startswith(("-", "!")) for pattern in patterns)


def _listed(table: object, key: str) -> list[object]:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, list) else []


def _homes(agent_dir: Path, folder: Path | None) -> list[Path]:
    """pi's own folder, then the project's."""
    if folder is None or folder / ".pi" == agent_dir:
        return [agent_dir]
    return [agent_dir, folder / ".pi"]


def _read(path: Path) -> object:
    """None for a missing or empty file."""
    text = read_text(path)
    try:
        return json.loads(text) if text.strip() else None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid JSON: {error}") from None
