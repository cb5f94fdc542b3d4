import errno
import os
from itertools import count

import pytest

from pitap.features.patch.changes import Change, commit, look
from pitap.util.errors import PitapError


def tree(folder):
    return {
        str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode & 0o777)
        if path.is_file()
        else None
        for path in folder.rglob("*")
    }


@pytest.fixture
def changes(tmp_path):
    for name in ("script", "gone"):
        (tmp_path / name).write_bytes(name.encode())
        (tmp_path / name).chmod(0o750)
    script = look(tmp_path / "script")
    return [
        Change(tmp_path / "script", script, b"edited", script),
        Change(tmp_path / "gone/deep/new", None, b"moved", script),
        Change(tmp_path / "gone", look(tmp_path / "gone"), None),
    ]


AFTER = {"script": (b"edited", 0o750), "gone": None, "gone/deep": None, "gone/deep/new": (b"moved", 0o750)}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_step_changes_nothing(tmp_path, changes, monkeypatch, error):
    before = tree(tmp_path)

    def failing(real):
        def call(*args, **kwargs):
            if next(calls) == step:
                raise error
            return real(*args, **kwargs)

        return call

    for name in ("rename", "replace", "mkdir", "fsync", "chmod"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    for step in count():
        calls = count()
        try:
            commit(changes)
            break
        except PitapError as failure:
            assert str(failure).endswith("No space left on device. No file was changed.")
        except KeyboardInterrupt:
            pass
        assert tree(tmp_path) == before, step
    assert step >= 9
    assert tree(tmp_path) == AFTER


def test_a_disk_without_hard_links(tmp_path, changes, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    commit(changes)
    assert tree(tmp_path) == AFTER


def test_an_edit_made_in_the_meantime_is_kept(tmp_path, changes):
    (tmp_path / "script").write_text("saved in an editor")
    before = tree(tmp_path)
    with pytest.raises(PitapError, match="script: something else changed it"):
        commit(changes)
    assert tree(tmp_path) == before


def test_undoing_spares_a_file_that_only_looks_like_a_new_one(tmp_path, changes):
    (tmp_path / "gone").write_text("saved in an editor")
    (tmp_path / "twin").write_bytes(b"same")
    with pytest.raises(PitapError):
        commit([*changes, Change(tmp_path / "twin", None, b"same")])
    assert (tmp_path / "twin").read_bytes() == b"same"


def test_the_callers_umask_applies_to_new_files_and_folders(tmp_path):
    commit([Change(tmp_path / "new/file", None, b"")], umask=0o077)
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("new", "new/file")] == [0o700, 0o600]


def test_when_undoing_fails_the_message_names_the_old_text(tmp_path, changes, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EIO, "Input/output error", str(source))

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PitapError, match="Undoing the rest failed too") as failure:
        commit(changes)
    (kept,) = [name for name, file in tree(tmp_path).items() if file == (b"gone", 0o750)]
    assert kept in str(failure.value)
