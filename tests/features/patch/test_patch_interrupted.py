"""`pitap patch`, stopped by a signal in the middle of its renames."""

import signal
import subprocess
import sys

import pytest

from pitap.features.patch.patching import apply
from tests.features.patch.test_patching import tree

PATCH = """*** Begin Patch
*** Update File: a
*** Move to: new/a
+2
*** Update File: b
+2
*** Update File: c
+2
*** End Patch"""
NEXT = "*** Begin Patch\n*** Add File: next\n*** End Patch"
# Signals itself just before it replaces `c`.
COMMAND = """
import os, signal, sys
from pitap.features.patch.commands import command

def replace(source, target, real=os.replace):
    if str(target).endswith("/c"):
        os.replace = real
        signal.raise_signal(int(sys.argv[1]))
    real(source, target)

signal.signal(signal.SIGHUP, signal.SIG_DFL)
os.replace = replace
command([])
"""
BEFORE = dict.fromkeys("abc", b"1\n")


def interrupt(tmp_path, monkeypatch, number):
    folder = tmp_path / "work"
    folder.mkdir()
    for name, data in BEFORE.items():
        (folder / name).write_bytes(data)
    monkeypatch.setenv("PITAP_HOME", str(tmp_path))
    command = [sys.executable, "-c", COMMAND, str(number)]
    assert subprocess.run(command, input=PATCH, text=True, cwd=folder, capture_output=True).returncode
    return folder


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_is_undone_at_once(tmp_path, monkeypatch, number):
    folder = interrupt(tmp_path, monkeypatch, number)
    assert tree(folder) == BEFORE
    assert apply(NEXT, folder, tmp_path)["summary"].startswith("Success")


def test_a_kill_is_undone_by_the_next_patch(tmp_path, monkeypatch):
    folder = interrupt(tmp_path, monkeypatch, signal.SIGKILL)
    assert "a" not in tree(folder)
    assert "has now been undone" in apply(NEXT, folder, tmp_path)["summary"]
    assert tree(folder) == BEFORE | {"next": b""}


def test_later_work_is_not_undone_with_it(tmp_path, monkeypatch):
    folder = interrupt(tmp_path, monkeypatch, signal.SIGKILL)
    (folder / "b").write_text("mine")
    assert "b has changed since, so its old text stays in" in apply(NEXT, folder, tmp_path)["summary"]
    assert [(folder / name).read_text() for name in "abc"] == ["1\n", "mine", "1\n"]
