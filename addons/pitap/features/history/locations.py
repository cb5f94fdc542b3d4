"""Finds the session files of pi and Codex CLI."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pitap.store import pi_settings
from pitap.store.paths import codex_home
from pitap.util.fields import text
from pitap.wire.identity import Identity

_SUFFIXES = (".jsonl", ".jsonl.zst")


def usual_folders() -> list[Path]:
    """Where pi and Codex CLI keep sessions, going by this shell's variables. They need not exist."""
    profile = Identity.own().profile
    codex = codex_home()
    chosen = [
        os.environ.get("PI_CODING_AGENT_SESSION_DIR"),
        text(pi_settings.read(profile).get("sessionDir")),
    ]
    folders = [profile / "sessions", *(Path(each).expanduser() for each in chosen if each)]
    return [*folders, codex / "sessions", codex / "archived_sessions"]


def files_in(places: Iterable[Path], on_error: Callable[[OSError], None]) -> list[Path]:
    """The session files in these folders, or these files themselves.

    Their names start with their times, so a fork comes after the session whose turns it copied.
    """
    found = {file for place in places for file in _files(place.resolve(), on_error)}
    return sorted(found, key=lambda file: (file.name, file))


def _files(place: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    if not place.is_dir():
        yield place
        return
    visited = set()
    for folder, subfolders, names in place.walk(on_error=on_error, follow_symlinks=True):
        real_folder = folder.resolve()
        if real_folder in visited:
            subfolders.clear()
            continue
        visited.add(real_folder)
        yield from (real_folder / name for name in names if name.lower().endswith(_SUFFIXES))
