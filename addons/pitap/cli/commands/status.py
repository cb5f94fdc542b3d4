import click

from pitap.cli.actions import show
from pitap.cli.options import json_option


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Show the daemon, the tier, quota, sessions and anything that went wrong."""
    show("status.show", as_json=as_json)
