"""`pitap tier`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, yes_option

if TYPE_CHECKING:
    from pitap.app.actions import tier as tier_actions
    from pitap.settings.tier import Tier
else:
    tier_actions = Deferred("pitap.app.actions.tier")

TIERS = ["off", "standard", "fast", "ultrafast", "flex"]
session_option = click.option(
    "--session", metavar="ID", help="One session only, by the start or end of its id."
)


@click.command("tier")
@click.argument("tier", required=False, type=click.Choice(TIERS, case_sensitive=False))
@click.option("--for", "duration", metavar="TIME", help="Lapse after this long, such as 30m or 2h.")
@session_option
@click.option("--project", is_flag=True, help="This project only. A project can only choose a cheaper tier.")
@yes_option
@json_option
def command(
    tier: Tier | None, duration: str | None, session: str | None, project: bool, yes: bool, as_json: bool
) -> None:
    """Show or set the service tier. A change applies from the next request."""
    if tier:
        Runner(as_json=as_json, yes=yes).show(
            tier_actions.set, tier=tier, duration=duration, session=session, project=project
        )
    elif duration or project:
        raise click.UsageError("--for and --project need a tier.")
    else:
        Runner(as_json=as_json).show(tier_actions.show, session=session)
