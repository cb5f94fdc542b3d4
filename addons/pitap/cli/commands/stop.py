"""`pitap stop`."""

import click

from pitap.cli import daemon
from pitap.store.paths import Paths


@click.command("stop")
def command() -> None:
    """Stop the daemon. Turns in flight are cut; an image that is being made is waited for.

    A pi that is still open starts it again for its next request to OpenAI.
    """
    if daemon.stop(Paths.from_environment()):
        click.echo("Stopped.")
    else:
        click.echo("The daemon was not running.")
