import tomllib

import pytest

from tests.support.pets import install, sheet

pytestmark = pytest.mark.e2e


def stored(path):
    return tomllib.loads(path.read_text())["pets"]


def test_list_select_wake_and_tuck(world):
    assert "There are no pets in" in world.pitap("pets").stdout
    install(world.codex_home, "pebble", description="A \x1b[2Jpatient rock.")
    install(world.codex_home, "moss", picture=sheet(11))
    install(world.codex_home, "dud", picture=sheet(2))
    assert [" ".join(line.split()) for line in world.pitap("pets", "list").stdout.splitlines()] == [
        "Pet Name State Notes",
        "dud Dud broken the sheet is 1536 x 416; expected 1536 x 1872 or 1536 x 2288",
        "moss Moss selected",
        "pebble Pebble ready A patient rock.",
    ]
    assert (
        world.pitap("pets", "select", "PEBBLE").stdout == "Pebble is selected. `pitap pets wake` shows it.\n"
    )
    assert stored(world.pitap_home / "settings.toml") == {"slug": "pebble"}
    assert world.pitap("pets", "wake").stdout == "Pebble is awake.\n"
    refused = world.pitap("pets", "wake", "dud", check=False)
    assert (refused.returncode, refused.stderr[:36]) == (1, "pitap: Dud is not ready: the sheet i")
    facts = [(pet["slug"], pet["version"], pet["ready"], pet["awake"]) for pet in world.json("pets", "list")]
    assert facts == [("dud", None, False, False), ("moss", 2, True, False), ("pebble", 1, True, True)]
    world.pitap("pets", "tuck")
    assert stored(world.pitap_home / "settings.toml") == {"slug": "pebble", "enabled": False}


def test_a_value_that_the_project_sets_is_changed_there(world):
    install(world.codex_home)
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text("[pets]\nenabled = false\n")
    world.pitap("pets", "wake")
    assert stored(world.project / ".pi/pitap.toml") == {"enabled": True}
    assert stored(world.pitap_home / "settings.toml") == {"slug": "pebble"}


def test_preview_in_a_pipe_is_plain_text(world):
    install(world.codex_home)
    text = world.pitap("pets", "preview", env={"KITTY_WINDOW_ID": "1"}).stdout
    assert (text.count("Pebble: "), "\x1b" in text, "█" in text) == (9, False, True)
    wrong = world.pitap("pets", "preview", "--state", "nap", check=False)
    assert (wrong.returncode, "It has idle, running-right" in wrong.stderr) == (2, True)


def test_preview_animates_in_place(world):
    install(world.codex_home)
    terminal = world.terminal("pitap", "pets", "preview", "--state", "failed", env={"COLORTERM": "truecolor"})
    assert terminal.wait_for_exit() == 0
    assert terminal.screen().rstrip().split("\n")[6:] == ["Pebble: failed"]
    assert "38;2;200;0;0" in terminal.screen(colours=True)
