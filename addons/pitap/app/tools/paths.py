"""Turns the paths that people and models write into real ones. The files need not exist."""

import os
from pathlib import Path

from pitap.util.errors import UsageError

_LONGEST_PATH = 4096


def resolve(folder: Path | None, text: str) -> Path:
    """The path as seen from the folder, with `~` and symlinks resolved."""
    if not text or "\0" in text or len(text) > _LONGEST_PATH:
        raise UsageError(f"{text[:80]!r} is not a path.")
    path = Path(text)
    if text == "~" or text.startswith("~/"):
        path = Path.home() / text[2:]
    if folder:
        path = folder / path
    elif not path.is_absolute():
        raise _no_workspace(text)
    return Path(os.path.realpath(path))


def confine(folder: Path | None, text: str) -> Path:
    """Resolve a path, and refuse one that ends up outside the folder."""
    if folder is None:
        raise _no_workspace(text)
    path = resolve(folder, text)
    if not path.is_relative_to(os.path.realpath(folder)):
        raise UsageError(f"{text} leads outside the workspace. Use a path inside {folder}.")
    # At a loop of symlinks, `realpath` may stop and leave the links after it unresolved.
    if path != Path(os.path.realpath(path)):
        raise UsageError(f"{text} passes through a loop of symbolic links. Use a plain path.")
    return path


def implied_umask(path: Path) -> int:
    """The permissions that the nearest existing folder denies to others.

    It stands in for the umask of a caller in another process, which cannot be known.
    """
    folder = next(each for each in (path, *path.parents) if each.is_dir())
    return ~folder.stat().st_mode & 0o077


def _no_workspace(text: str) -> UsageError:
    return UsageError(f"This call has no workspace to find {text} in. Add `?folder=/path` to the URL.")
