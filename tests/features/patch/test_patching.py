import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitap.features.patch import patching
from pitap.features.patch.diffs import card
from pitap.features.patch.parse import PatchError
from pitap.util.render import render


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.txt").write_text("a\n")
    folder = tmp_path / "work"
    (folder / "sub").mkdir(parents=True)
    (folder / "run.sh").write_bytes(b"a\r\nb\r\n")
    (folder / "run.sh").chmod(0o751)
    (folder / "latin").write_bytes(b"a\n\xe9\n")
    (folder / "link").symlink_to("run.sh")
    (folder / "dangling").symlink_to("nothing")
    (folder / "up").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    return folder


def apply(folder, *lines, **options):
    return patching.apply("\n".join(["*** Begin Patch", *lines, "*** End Patch"]), folder, **options)


def tree(folder):
    paths = [parent / name for parent, folders, files in folder.walk() for name in folders + files]
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def test_add_move_and_delete(folder):
    patched = apply(
        folder,
        *["*** Delete File: latin", "*** Update File: run.sh", "*** Move to: bin/go.sh", " a", "-b", "+c"],
        *[f"*** Add File: {folder}/sub/ü", "+ü"],
    )
    assert (
        patched["summary"] == f"Success. Updated the following files:\nD latin\nM bin/go.sh\nA {folder}/sub/ü"
    )
    files = {name: data for name, data in tree(folder).items() if data}
    assert files == {"bin/go.sh": b"a\r\nc\r\n", "sub/ü": "ü\n".encode()}
    assert (folder / "bin/go.sh").stat().st_mode & 0o777 == 0o751
    assert (folder / "sub/ü").stat().st_mode == (folder.parent / "outside.txt").stat().st_mode
    assert render(card(patched, True), width=500).split("\n")[:5] == [
        "D latin", "M run.sh → bin/go.sh +1 -1", "   1 a", "  -2 b", "  +2 c",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        ("Update File: run.sh\n-z", "cannot find the lines"),
        ("Update File: missing\n+z", "no such file"),
        ("Delete File: missing", "no such file"),
        ("Delete File: run.sh\n*** Update File: run.sh\n+z", "no such file"),
        ("Delete File: sub", "not a regular file"),
        ("Update File: pipe\n+z", "not a regular file"),
        ("Update File: latin\n-a", r"not UTF-8 text \(line 2\)"),
        ("Add File: run.sh\n+z", "already exists"),
        ("Add File: ./new/file\n+z", "already exists"),
        ("Add File: new\n+z", "already exists"),
        ("Add File: other/\n+z", "names a folder"),
        ("Add File: run.sh/x\n+z", "is a file, not a folder"),
        ("Add File: new/file/x\n+z", "is a file, not a folder"),
        ("Update File: run.sh\n*** Move to: latin\n a", "already exists"),
        ("Update File: link\n+z", "symbolic link"),
        ("Delete File: link", "symbolic link"),
        ("Delete File: missing/../link", "symbolic link"),
        ("Add File: dangling\n+z", "symbolic link"),
        ("Update File: ../outside.txt\n+z", "outside the workspace"),
        ("Delete File: up/outside.txt", "outside the workspace"),
        ("Update File: run.sh\n*** Move to: ../moved\n a", "outside the workspace"),
        ("Add File: a\0b\n+z", "not a path"),
        (f"Add File: {'x' * 300}\n+z", "too long"),
        ("Add File: half\n+\ud83d", "surrogates"),
    ],
)
def test_one_bad_section_stops_them_all(folder, section, reason):
    before = tree(folder.parent)
    with pytest.raises(PatchError, match=f"^No file was changed. Cannot .*{reason}"):
        apply(folder, "*** Add File: new/file", "+x", f"*** {section}")
    assert tree(folder.parent) == before


def test_a_read_only_file_is_not_replaced(folder, monkeypatch):
    # Tests may run as root, who may write anything.
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "run.sh")
    with pytest.raises(PatchError, match="read-only"):
        apply(folder, "*** Update File: run.sh", "+c")


def test_sections_see_what_earlier_ones_did(folder):
    before = tree(folder)
    apply(
        folder,
        *["*** Delete File: run.sh", "*** Add File: run.sh", "+1", "*** Update File: sub/../run.sh", "+2"],
        *[
            "*** Update File: run.sh",
            "*** Move to: run.sh",
            "+3",
            "*** Add File: t/t",
            "+",
            "*** Delete File: t/t",
        ],
    )
    assert tree(folder) == before | {"run.sh": b"1\n2\n3\n", "link": b"1\n2\n3\n"}
    assert (folder / "run.sh").stat().st_mode & 0o777 == 0o751


def test_a_hard_link_does_not_carry_an_edit_outside(folder):
    (folder / "shared").hardlink_to(folder.parent / "outside.txt")
    apply(folder, "*** Update File: shared", "+b")
    assert ((folder / "shared").read_text(), (folder.parent / "outside.txt").read_text()) == ("a\nb\n", "a\n")


def test_patches_at_the_same_time_all_land(folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: apply(folder, "*** Update File: run.sh", f"+{n}"), range(8)))
    assert sorted((folder / "run.sh").read_text().split()) == [*"01234567ab"]


def test_a_long_diff_is_cut_but_counted_in_full(folder):
    patched = apply(folder, "*** Add File: long", *["+\x1b[2J"] * 1000, write=False)
    (file,) = patched["files"]
    assert (file["added"], file["diff"].count("\n") + 1, file["diff"][-1]) == (1000, 400, "…")
    assert render(card(patched, False)).split("\n")[-2:] == ["  +  24 [2J", "  … 376 more"]
    assert not (folder / "long").exists()
