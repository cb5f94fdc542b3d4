import click

from pitap.cli.actions import show
from pitap.cli.commands.tier import session_option
from pitap.cli.options import json_option


@click.command("fast")
@session_option
@json_option
def command(session: str | None, as_json: bool) -> None:
    """Switch between Fast and Standard."""
    show("tier.toggle", session=session, as_json=as_json)
