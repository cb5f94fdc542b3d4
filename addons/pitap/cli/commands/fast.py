"""`pitap fast`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.commands.tier import session_option
from pitap.cli.options import json_option, yes_option

if TYPE_CHECKING:
    from pitap.app.actions import tier as tier_actions
else:
    tier_actions = Deferred("pitap.app.actions.tier")


@click.command("fast")
@session_option
@yes_option
@json_option
def command(session: str | None, yes: bool, as_json: bool) -> None:
    """Switch Fast on, or back to the tier that you had before."""
    Runner(as_json=as_json, yes=yes).show(tier_actions.toggle, session=session)
