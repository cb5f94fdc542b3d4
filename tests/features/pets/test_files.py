import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.pets.files import MAX_MANIFEST_BYTES, cells, installed
from pitap.features.pets.model import Animation, Pet, PetError, choose, fit_to_sheet, from_manifest, label
from tests.support.pets import COLOURS, install, sheet


def only(tmp_path):
    (pet,) = installed(tmp_path / "pets")
    return pet


@pytest.mark.parametrize(("rows", "kind", "version"), [(9, "WEBP", 1), (11, "WEBP", 2), (9, "PNG", 1)])
def test_both_versions_give_all_frames(tmp_path, rows, kind, version):
    install(tmp_path, picture=sheet(rows, kind), spriteVersionNumber=version, kind="rock")
    pet = only(tmp_path)
    pictures = cells(pet)
    assert (pet.problem, pet.warnings, pet.version, len(pictures)) == (None, [], version, 57)
    for state, colour in COLOURS.items():
        assert {pictures[cell].getpixel((96, 120)) for cell in pet.animations[state].cells} == {
            (*colour, 255)
        }
    loops = [sum(animation.milliseconds) for animation in pet.animations.values()]
    assert loops == [1100, 1060, 1060, 700, 840, 1220, 1010, 820, 1030]


def test_the_sheet_outranks_the_declared_version(tmp_path):
    install(tmp_path, picture=sheet(11), spriteVersionNumber=1)
    pet = only(tmp_path)
    assert (pet.problem, pet.warnings) == (None, ["spriteVersionNumber is wrong: the sheet is version 2"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows(tmp_path, encoding):
    home = install(tmp_path)
    (home / "art").mkdir()
    (home / "spritesheet.webp").rename(home / "art/s.webp")
    text = json.dumps({"name": "Kö", "spritesheetPath": "art\\s.webp"}, indent=1, ensure_ascii=False)
    (home / "pet.json").write_text(text, encoding=encoding, newline="\r\n")
    assert (only(tmp_path).name, only(tmp_path).problem) == ("Kö", None)


def manifest(text):
    return lambda home: (home / "pet.json").write_text(text)


def picture(data):
    return lambda home: (home / "spritesheet.webp").write_bytes(data())


def replaced(name, make):
    return lambda home: [shutil.move(home / name, home.parent.parent / name), make(home / name)]


def linked_folder(home):
    (home / "art").symlink_to(home.parent.parent)
    manifest('{"spritesheetPath": "art/spritesheet.webp"}')(home)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (replaced("pet.json", str), "pet.json is missing"),
        (replaced("pet.json", os.mkfifo), "pet.json is not a regular file"),
        (manifest('{"id": }'), "not valid JSON: Expecting value: line 1 column 8"),
        (manifest("[" * 200_000), "not valid JSON"),
        (manifest(" " * (MAX_MANIFEST_BYTES + 1)), "larger than 256 KiB"),
        (manifest('{"spritesheetPath": "../../s.webp"}'), "outside the pet's folder"),
        (manifest('{"spritesheetPath": "a\\u0000"}'), "control character"),
        (manifest(json.dumps({"spritesheetPath": "a" * 300})), "aaa"),
        (linked_folder, "outside the pet's folder"),
        (replaced("spritesheet.webp", str), "spritesheet.webp is missing"),
        (
            replaced("spritesheet.webp", lambda path: path.symlink_to("../../spritesheet.webp")),
            "symbolic link",
        ),
        (picture(lambda: b"GIF89a"), "not a WebP or PNG image"),
        (picture(lambda: sheet()[:2000]), "cannot be read"),
        (picture(lambda: sheet(9, "PNG")[:2000]), "cannot be read"),
        (picture(lambda: sheet(2)), "is 1536 x 416; expected 1536 x 1872 or 1536 x 2288"),
        (
            manifest('{"frame": {"width": 8, "height": 8, "columns": 192, "rows": 234}}'),
            "more than 256 cells",
        ),
        (manifest('{"frame": {"width": 768, "height": 936, "columns": 2, "rows": 2}}'), "too small"),
    ],
)
def test_a_broken_pet_is_listed_with_its_reason(tmp_path, damage, problem):
    damage(install(tmp_path))
    assert problem in only(tmp_path).problem


def test_only_real_folders_count_and_odd_manifests_give_defaults(tmp_path):
    assert installed(tmp_path / "pets") == []
    manifest("[]")(install(tmp_path, "zed"))
    install(tmp_path, "b", displayName=7, name="\x1b[2J", id="Yak")
    (tmp_path / "pets/link").symlink_to("zed")
    (tmp_path / "pets/notes.txt").touch()
    assert [(pet.name, pet.problem) for pet in installed(tmp_path / "pets")] == [("Yak", None), ("zed", None)]


def test_a_grid_and_animations_of_its_own(tmp_path):
    animations = {
        "idle": {"frames": [0, 3], "fps": 4},
        "failed": {"frames": [1], "loop": False},
        "waving": {"frames": [4]},
        "jumping": {"frames": [0], "fps": 61},
        "review": {"frames": [0], "fallback": "nap"},
    }
    install(tmp_path, frame={"width": 768, "height": 936, "columns": 2, "rows": 2}, animations=animations)
    pet = only(tmp_path)
    assert pet.animations == {"idle": Animation([0, 3], [250, 250]), "failed": Animation([1], [125], "idle")}
    assert [text.split()[0] for text in pet.warnings] == [f"animations.{n}" for n in list(animations)[2:]]
    assert {cell: image.size for cell, image in cells(pet).items()} == dict.fromkeys([0, 1, 3], (768, 936))


def test_labels_lose_whole_escape_sequences():
    assert label("\x1b]0;title\x07 A\x1b[31m\n\tb\x1b_Gx\x1b\\\x9b2J\x00c\u202e \x1bc") == "A b c"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 300) | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["idle", "frames", "fps", "loop", "fallback", "\x1b[m"]), inner)
    ),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(["id", "name", "frame", "animations", "spriteVersionNumber"]), JSON))
def test_any_manifest_gives_a_pet_that_is_safe_to_print_and_play(content):
    pet = from_manifest("slug", content)
    fit_to_sheet(pet, content, (1536, 1872))
    assert "\x1b" not in "".join([pet.name, pet.id, *pet.warnings])
    assert all(max(each.cells) < 72 and min(each.milliseconds) > 0 for each in pet.animations.values())


PETS = [
    Pet("amber", "Amber", problem="pet.json is missing"),
    Pet("rock", "Pebble", id="stone"),
    Pet("stone", "Rock"),
    Pet("mr-t", "Twin"),
    Pet("t2", "Twin", id="second"),
]


@pytest.mark.parametrize(
    ("wanted", "slug"),
    [
        ("", "rock"),
        ("ＳＴＯＮＥ", "stone"),
        ("Rock", "rock"),
        ("second", "t2"),
        ("pebble", "rock"),
        ("Mr. T", "mr-t"),
    ],
)
def test_choosing(tmp_path, wanted, slug):
    assert choose(PETS, wanted, tmp_path).slug == slug


@pytest.mark.parametrize(
    ("pets", "wanted", "message"),
    [
        ([], "rock", "There are no pets in"),
        (PETS[:1], "", "No pet is ready"),
        (PETS, "amber", "Amber is not ready: pet.json is missing"),
        (PETS, "twin", "could be mr-t or t2"),
        (PETS, "?", "No pet is called"),
    ],
)
def test_why_nothing_was_chosen(tmp_path, pets, wanted, message):
    with pytest.raises(PetError, match=message):
        choose(pets, wanted, tmp_path)
