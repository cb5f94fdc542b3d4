"""`pitap config import`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, yes_option
from pitap.store.paths import pi_agent_dir

if TYPE_CHECKING:
    from pitap.features.migration import actions
else:
    actions = Deferred("pitap.features.migration.actions")


@click.command("import")
@click.option("--dry-run", is_flag=True, help="Only show what would be taken and what left.")
@yes_option
@json_option
def command(dry_run: bool, yes: bool, as_json: bool) -> None:
    """Take over the settings of the pi extensions that pitap replaces.

    These are pi-better-openai, pi-codex-api, pi-voice, pi-codex-minimal-tools and pi-widgets. Their files are
    only read, and what you have set in pitap stays.
    """
    agent_dir = pi_agent_dir()
    if dry_run or not as_json:
        Runner(as_json=as_json).show(actions.preview, agent_dir=agent_dir)
    if not dry_run:
        Runner(as_json=as_json, yes=yes).show(actions.apply, agent_dir=agent_dir)


COMMANDS = {"config import": command}
