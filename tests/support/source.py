"""A git repository of pitap outside the checkout, to install from."""

import shutil
import subprocess

from .world import REPOSITORY

_GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test"]


def copy_repository(folder):
    """Make `folder` a repository that holds what the working tree would commit, and return it."""
    command = [*_GIT, "ls-files", "-zco", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=REPOSITORY, text=True).split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    subprocess.run([*_GIT, "init", "-q"], cwd=folder, check=True)
    commit_all(folder)
    return folder


def commit_all(folder):
    subprocess.run([*_GIT, "add", "-A"], cwd=folder, check=True)
    subprocess.run([*_GIT, "commit", "-qm", "Everything"], cwd=folder, check=True)
