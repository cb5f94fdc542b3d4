"""`pitap why`."""

from typing import TYPE_CHECKING

import click

from pitap.cli import control
from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option, session_option
from pitap.store.paths import Paths

if TYPE_CHECKING:
    from pitap.features.insight.actions import why as why_actions
else:
    why_actions = Deferred("pitap.features.insight.actions.why")


@click.command("why")
@click.argument("turn", type=click.IntRange(1, 2**63 - 1), required=False)
@session_option
@json_option
def command(turn: int | None, session: str | None, as_json: bool) -> None:
    """Explain a cache miss, a stall or a failure.

    TURN is a number from `pitap log`; the default is the last turn.
    """
    if session or control.running(Paths.from_environment()):
        Runner(as_json=as_json).show(why_actions.explain, turn=turn, session=session)
        return
    from pitap.features.insight import explanation
    from pitap.features.insight.commands import direct

    found = direct.read(lambda db: explanation.read(db, turn))
    direct.show(found, lambda: explanation.view(found), as_json)
