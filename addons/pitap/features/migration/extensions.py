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
    found, problems = [], []
    for source in SOURCES:
        for home in _homes(agent_dir, folder if source.per_project else None):
            path = home / source.file
            try:
                content = _read(path)
            except SettingsError as error:
                problems.append(str(error))
                continue
            if source.namespace:
                members = content.items() if isinstance(content, dict) else ()
                content = next((part for key, part in members if key.lower() == source.namespace), None)
            if content is not None:
                found.append(Found(source, path, home != agent_dir, content))
    return found, list(dict.fromkeys(problems))


@dataclass(frozen=True)
class Loaded:
    extension: str
    remedy: str

    @property
    def warning(self) -> str:
        return f"pi still loads {self.extension}, which clashes with pitap. {self.remedy}"


def still_loaded(agent_dir: Path, folder: Path | None) -> list[Loaded]:
    return [loaded for home in _homes(agent_dir, folder) for loaded in _loaded_from(home, home != agent_dir)]


def loaded_among(files: Iterable[str]) -> list[Loaded]:
    """For the extension files of a running pi, which include those named on its command line."""
    sources = (re.sub(r".*/node_modules/((@[^/]+/)?[^/]+).*", r"npm:\1", Path(it).as_posix()) for it in files)
    remedy = "Remove it from pi, or leave out its `-e`, and start pi again."
    return [Loaded(name, remedy) for name in dict.fromkeys(map(_named, sources)) if name]


def _loaded_from(home: Path, in_project: bool) -> Iterator[Loaded]:
    settings: object = None
    with suppress(SettingsError):
        settings = _read(home / "settings.json")
    for entry in _listed(settings, "packages"):
        source = entry.get("source") if isinstance(entry, dict) else entry
        if isinstance(source, str) and (name := _named(source)) and not _filtered_out(name, entry):
            # A URL may hold a password, and a local path is relative to the settings file.
            shown = source if source.startswith("npm:") else "SOURCE"
            hint = "" if shown == source else ", with the source that `pi list` shows"
            yield Loaded(name, f"Run `pi remove {'-l ' * in_project}{shown}`{hint}.")
    paths = [path for path in _listed(settings, "extensions") if isinstance(path, str)]
    disabled = {_named(path[1:]) for path in paths if path.startswith(("-", "!"))}
    for name in _PACKAGES:
        copy = home / "extensions" / name
        if name in disabled:
            continue
        if name in map(_named, paths):
            yield Loaded(name, f"Take it out of `extensions` in {home / 'settings.json'}.")
        elif any(os.access(copy / file, os.F_OK) for file in ("package.json", "index.ts", "index.js")):
            yield Loaded(name, f"Move {copy} elsewhere.")


def _named(source: str) -> str | None:
    if source.startswith("npm:"):
        return next((name for name, npm in _PACKAGES.items() if re.match(f"npm:{npm}(@|$)", source)), None)
    return next((part for part in reversed(re.split(r"[/\\:@#]|\.git\b", source)) if part in _PACKAGES), None)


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
    return list(dict.fromkeys([agent_dir, folder / ".pi"] if folder else [agent_dir]))


def _read(path: Path) -> object:
    """None for a missing or empty file."""
    text = read_text(path)
    try:
        return json.loads(text) if text.strip() else None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid JSON: {error}") from None
