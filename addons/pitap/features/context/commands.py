"""`pitap context` and `pitap diff`."""

from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, session_option

if TYPE_CHECKING:
    from pitap.features.context import actions
else:
    actions = Deferred("pitap.features.context.actions")

_TURN = click.IntRange(1, 2**63 - 1)


@click.command("context")
@click.argument("turn", type=_TURN, required=False)
@session_option
@click.option("-n", "--limit", type=click.IntRange(0), default=10, help="How many entries to list; 0 is all.")
@json_option
def context(turn: int | None, session: str | None, limit: int, as_json: bool) -> None:
    """Show what fills a session's context, and what it costs.

    TURN is a number from `pitap log`; the default is the last turn.
    """
    Runner(as_json=as_json).show(actions.context, turn=turn, session=session, limit=limit)


@click.command("diff")
@click.argument("turns", metavar="[TURN [TURN]]", type=_TURN, nargs=-1)
@session_option
@click.option("--full", "whole", is_flag=True, help="Show every line of every change.")
@json_option
def diff(turns: tuple[int, ...], session: str | None, whole: bool, as_json: bool) -> None:
    """Show what changed between two requests of a session.

    One TURN is compared with the turn before it; the default is the last turn.
    """
    if len(turns) > 2:
        raise click.UsageError("Give at most two turns.")
    earlier = turns[0] if len(turns) == 2 else None
    later = turns[-1] if turns else None
    Runner(as_json=as_json).show(actions.diff, earlier=earlier, later=later, session=session, whole=whole)


COMMANDS = {"context": context, "diff": diff}
