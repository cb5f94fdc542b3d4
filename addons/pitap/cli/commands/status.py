from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.app.actions import status as status_actions
else:
    status_actions = Deferred("pitap.app.actions.status")


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Show the daemon, the tier, quota, sessions and anything that went wrong."""
    Runner(as_json=as_json).show(status_actions.show)
