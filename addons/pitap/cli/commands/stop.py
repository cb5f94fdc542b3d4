import click

from pitap.cli import daemon
from pitap.store.paths import Paths


@click.command("stop")
def command() -> None:
    """Stop the daemon. Turns in flight are cut; an image that is being made is waited for."""
    click.echo("Stopped." if daemon.stop(Paths.from_environment()) else "The daemon was not running.")
