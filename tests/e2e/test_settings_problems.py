"""A mistake in the settings is reported where the user is looking."""

import json

import pytest

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("daemon", [False, True])
def test_commands_name_a_misspelled_key_until_it_is_removed(world, standin, daemon):
    if daemon:
        world.start()
    world.settings(footer={"mod": "off"})
    standin.reply("Hello.")
    for command in (["budget"], ["ask", "Hi"]):
        assert "footer.mode" in world.pitap(*command).stderr
    status = world.pitap("status")
    assert "footer.mode" in status.stdout
    assert status.stderr == ""
    world.pitap("config", "unset", "footer.mod")
    assert world.pitap("budget").stderr == ""


def test_pi_is_told_once(world):
    world.settings(footer={"mod": "off"})
    pi = world.pi_session()
    pi.prompt("Hello")
    notices = [event["message"] for event in pi.events if event.get("method") == "notify"]
    assert len([notice for notice in notices if "footer.mode" in notice]) == 1


def test_output_survives_a_strict_ascii_locale(world):
    old = world.agent_dir / "extensions/pi-better-openai.json"
    old.parent.mkdir()
    old.write_text(json.dumps({"usage": {"showResetTimes": False}}))
    strict = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shown = world.pitap("config", "import", "--yes", env=strict).stdout
    assert "usage.showResetTimes ? usage.reset_times = false" in shown
