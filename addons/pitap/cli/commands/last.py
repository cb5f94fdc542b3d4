"""`pitap last`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, session_option

if TYPE_CHECKING:
    from pitap.app.actions import last as last_actions
else:
    last_actions = Deferred("pitap.app.actions.last")


@click.command("last")
@click.argument("turn", required=False, type=int)
@click.option("-n", "--limit", type=click.IntRange(1), default=1, help="How many requests.")
@click.option("--payload", "--full", "whole", is_flag=True, help="Include the whole payload, as it was sent.")
@click.option(
    "--answer", "with_answer", is_flag=True, help="Include the answer, or the message of a failure."
)
@session_option
@json_option
def command(
    turn: int | None, limit: int, whole: bool, with_answer: bool, session: str | None, as_json: bool
) -> None:
    """Show what pitap changed in the last request, or in TURN, or why it changed nothing."""
    Runner(as_json=as_json).show(
        last_actions.show, turn=turn, session=session, limit=limit, whole=whole, with_answer=with_answer
    )
