import click

from pitap.cli import actions, control
from pitap.cli.options import json_option
from pitap.store.paths import Paths


@click.command("why")
@click.argument("turn", type=click.IntRange(1, 2**63 - 1), required=False)
@json_option
def command(turn: int | None, as_json: bool) -> None:
    """Explain a cache miss, a stall or a failure.

    TURN is a number from `pitap log`; the default is the last turn.
    """
    if control.running(Paths.from_environment()):
        actions.show("why.explain", as_json=as_json, turn=turn)
        return
    from pitap.app.insight import explanation
    from pitap.cli import ledger

    found = ledger.read(lambda db: explanation.read(db, turn))
    ledger.show(found, lambda: explanation.view(found), as_json)
