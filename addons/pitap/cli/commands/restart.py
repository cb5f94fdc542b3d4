import click

from pitap.cli import daemon
from pitap.cli.commands import start
from pitap.store.paths import Paths


@click.command("restart")
@click.pass_context
def command(context: click.Context) -> None:
    """Stop the daemon and start it again. An idle pi carries on."""
    daemon.stop(Paths.from_environment())
    context.invoke(start.command)
