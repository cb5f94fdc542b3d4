"""What a newcomer types first."""

import click
import pytest
from click.testing import CliRunner

from pitap.cli.main import JOBS, main
from pitap.pi.commands.settings_labels import GROUPS, label
from pitap.settings import Settings
from pitap.settings.layers import entries


def run(*words):
    return CliRunner().invoke(main, words, terminal_width=60)


def test_every_command_has_a_job_and_no_description_is_cut():
    assert set(main.list_commands(click.Context(main))) <= set(" ".join(JOBS.values()).split())
    shown = run("--help").output
    assert "..." not in shown.partition("\n")[2]
    assert "Speed and spending:\n  tier " in shown


def test_help_is_a_command():
    assert run("help").output == run("--help").output
    assert run("help", "config", "import").output == run("config", "import", "--help").output
    assert run("help", "tier", "nothing").exit_code == 2


def test_every_setting_has_a_place_and_a_label_of_its_own():
    names = [entry.name for entry in entries(Settings())]
    tables = {name.partition(".")[0] for name in names if "." in name}
    assert {table for group in GROUPS.values() for table in group} >= tables - {"temporary"}
    assert len({label(name) for name in names}) == len(names)
    assert label("image.save_dir") == "Image save folder"


@pytest.mark.e2e
def test_bare_pitap_shows_the_state_and_the_next_step(world):
    shown = world.pitap().stdout
    assert "not running" in shown
    assert "Next: start pi with `pitap pi`." in shown
    world.logout()
    assert "/login" in world.pitap().stdout
