"""Finds the repository that a folder is in. It looks at the disk, so the daemon calls it in a thread."""

import os
from pathlib import Path

_MOST_LINK_BYTES = 4096


def repository_of(folder: str) -> str:
    """The top of the Git repository that holds a folder, or else the folder itself.

    A worktree counts as its main repository. One that keeps the home folder's dotfiles holds no project.
    """
    start = Path(folder)
    if not start.is_absolute():
        return folder
    home = Path.home()
    for candidate in (start, *start.parents):
        if candidate == home:
            break
        if (candidate / ".git").exists():
            return str(_main_repository(candidate))
    return folder


def _main_repository(top: Path) -> Path:
    marker = top / ".git"
    if not marker.is_file():
        return top
    try:
        with marker.open("rb") as file:
            link = os.fsdecode(file.read(_MOST_LINK_BYTES))
    except OSError:
        return top
    own_files = Path(os.path.normpath(top / link.removeprefix("gitdir:").strip()))
    if own_files.parent.parts[-2:] == (".git", "worktrees"):
        return own_files.parents[2]
    return top
