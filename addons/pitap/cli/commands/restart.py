"""`pitap restart`."""

import click

from pitap.cli import daemon
from pitap.cli.commands import start
from pitap.store.paths import Paths


@click.command("restart")
@click.option("--now", is_flag=True, help="Cut the turns in flight instead of waiting for them.")
@click.pass_context
def command(context: click.Context, now: bool) -> None:
    """Stop the daemon once no turn is in flight, and start it again. Running pis carry on."""
    paths = Paths.from_environment()
    daemon.check_can_start(paths)
    if now:
        daemon.stop(paths)
    elif not daemon.stop_if_idle(paths, wait=False):
        click.echo("Waiting for the turns in flight. `pitap restart --now` cuts them.", err=True)
        daemon.stop_if_idle(paths, wait=True)
    context.invoke(start.command)
