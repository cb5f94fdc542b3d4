"""`pitap config`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.groups import FeatureGroup
from pitap.cli.options import json_option, yes_option
from pitap.store.paths import Paths

if TYPE_CHECKING:
    from pitap.app.actions import config as config_actions
else:
    config_actions = Deferred("pitap.app.actions.config")

project_option = click.option("--project", is_flag=True, help="In this project's .pi/pitap.toml.")


@click.group("config", cls=FeatureGroup, invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, get and set settings."""
    if context.invoked_subcommand is None:
        Runner(as_json=as_json).show(config_actions.listing)


@command.command("list")
@click.argument("prefix", default="")
@json_option
def listing(prefix: str, as_json: bool) -> None:
    """List the settings in force here, each with its source."""
    Runner(as_json=as_json).show(config_actions.listing, prefix=prefix)


@command.command("get")
@click.argument("name")
@json_option
def get(name: str, as_json: bool) -> None:
    """Print one setting's value."""
    Runner(as_json=as_json).show(config_actions.get, name=name)


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
@project_option
@yes_option
@json_option
def set_value(name: str, value: str, project: bool, yes: bool, as_json: bool) -> None:
    """Change a setting. VALUE is text, a comma-separated list, or TOML."""
    Runner(as_json=as_json, yes=yes).show(config_actions.set, name=name, value=value, project=project)


@command.command("unset")
@click.argument("name")
@project_option
@json_option
def unset(name: str, project: bool, as_json: bool) -> None:
    """Return a setting to its default."""
    Runner(as_json=as_json).show(config_actions.unset, name=name, project=project)


@command.command("path")
@click.option("--state", is_flag=True, help="The folder of the ledger, certificates and log instead.")
def path(state: bool) -> None:
    """Print where your settings file is."""
    paths = Paths.from_environment()
    click.echo(paths.state if state else paths.settings)
