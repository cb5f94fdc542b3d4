from typing import TYPE_CHECKING

import click

from pitap.cli import control
from pitap.cli.actions import Deferred, Runner
from pitap.cli.options import json_option
from pitap.store.paths import Paths

if TYPE_CHECKING:
    from pitap.features.insight.actions import log as log_actions
else:
    log_actions = Deferred("pitap.features.insight.actions.log")


@click.command("log")
@click.option("-n", "--limit", type=click.IntRange(0), help="How many; 0 is all. [default: 20, 1000 as JSON]")
@click.option("--session", metavar="ID", help="One session only, by the start or end of its id.")
@json_option
def command(limit: int | None, session: str | None, as_json: bool) -> None:
    """List the latest turns, oldest first."""
    if limit is None:
        limit = 1000 if as_json else 20
    if control.running(Paths.from_environment()):
        Runner(as_json=as_json).show(log_actions.show, limit=limit, session=session)
        return
    from pitap.features.insight import turn_log
    from pitap.features.insight.commands import direct

    found = direct.read(lambda db: turn_log.read(db, limit, session))
    direct.show(found, lambda: turn_log.view(found, session), as_json)
