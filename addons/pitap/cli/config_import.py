"""`pitap config import`."""

import click

from pitap.cli.actions import show
from pitap.cli.options import json_option, yes_option
from pitap.store.paths import pi_agent_dir


@click.command("import")
@click.option("--dry-run", is_flag=True, help="Only show what would be taken and what left.")
@yes_option
@json_option
def command(dry_run: bool, yes: bool, as_json: bool) -> None:
    """Take over the settings of the pi extensions that pitap replaces.

    These are pi-better-openai, pi-codex-api, pi-voice, pi-codex-minimal-tools and pi-widgets. Their files are
    only read, and what you have set in pitap stays.
    """
    agent_dir = str(pi_agent_dir())
    if dry_run or not as_json:
        show("config_import.preview", as_json=as_json, agent_dir=agent_dir)
    if not dry_run:
        show("config_import.apply", as_json=as_json, yes=yes, agent_dir=agent_dir)
