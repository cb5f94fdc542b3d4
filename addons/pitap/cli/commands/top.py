import sys

import click

from pitap.cli import actions
from pitap.core.errors import UsageError


@click.command("top")
@click.option("--json", "as_json", is_flag=True, help="Print one snapshot as JSON.")
def command(as_json: bool) -> None:
    """A live dashboard of sessions, quota, speed and turns."""
    if as_json:
        actions.show("top.snapshot", as_json=True)
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("`pitap top` needs a terminal. `pitap top --json` prints one snapshot.")
    from pitap.cli.dashboard.app import Dashboard

    dashboard = Dashboard()
    dashboard.run()
    sys.exit(dashboard.return_code)
