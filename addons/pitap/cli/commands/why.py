import click

from pitap.cli import actions


@click.command("why")
@click.argument("turn", type=click.IntRange(1, 2**63 - 1), required=False)
@actions.json_option
def command(turn: int | None, as_json: bool) -> None:
    """Explain a cache miss, a stall or a failure.

    TURN is a number from `pitap log`; the default is the last turn.
    """
    actions.show("why.explain", as_json=as_json, turn=turn)
