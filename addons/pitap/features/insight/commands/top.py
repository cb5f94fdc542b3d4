import sys
from typing import TYPE_CHECKING

import click

from pitap.cli.actions import Deferred, Runner
from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from pitap.features.insight.actions import top as top_actions
else:
    top_actions = Deferred("pitap.features.insight.actions.top")


@click.command("top")
@click.option("--json", "as_json", is_flag=True, help="Print one snapshot as JSON.")
def command(as_json: bool) -> None:
    """A live dashboard of sessions, quota, speed and turns."""
    if as_json:
        Runner(as_json=True).show(top_actions.snapshot)
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("`pitap top` needs a terminal. `pitap top --json` prints one snapshot.")
    from pitap.features.insight.dashboard.app import Dashboard

    dashboard = Dashboard()
    dashboard.run()
    sys.exit(dashboard.return_code)
