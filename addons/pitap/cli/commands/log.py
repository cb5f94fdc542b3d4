import click

from pitap.cli import control
from pitap.cli.actions import show
from pitap.cli.options import json_option
from pitap.store.paths import Paths


@click.command("log")
@click.option("-n", "--limit", type=click.IntRange(0), help="How many; 0 is all. [default: 20, 1000 as JSON]")
@click.option("--session", metavar="ID", help="One session only, by the start or end of its id.")
@json_option
def command(limit: int | None, session: str | None, as_json: bool) -> None:
    """List the latest turns, oldest first."""
    if limit is None:
        limit = 1000 if as_json else 20
    if control.running(Paths.from_environment()):
        show("log.show", limit=limit, session=session, as_json=as_json)
        return
    from pitap.app import turn_log
    from pitap.cli import ledger

    found = ledger.read(lambda db: turn_log.read(db, limit, session))
    ledger.show(found, lambda: turn_log.view(found, session), as_json)
