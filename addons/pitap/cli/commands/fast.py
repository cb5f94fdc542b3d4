import click

from pitap.cli.actions import show
from pitap.cli.commands.tier import session_option
from pitap.cli.options import json_option, yes_option


@click.command("fast")
@session_option
@yes_option
@json_option
def command(session: str | None, yes: bool, as_json: bool) -> None:
    """Switch Fast on, or back to the tier that you had before."""
    show("tier.toggle", session=session, yes=yes, as_json=as_json)
