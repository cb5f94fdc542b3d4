"""`pitap start`."""

import click

from pitap.cli import daemon, for_pi
from pitap.cli.commands.serve import port_option
from pitap.store.paths import Paths
from pitap.util.errors import PitapError


@click.command("start")
@port_option
# What pi's bridge runs when it finds no daemon, with the PITAP_HOME that it belongs to.
@click.option("--for-pi", "home", hidden=True)
def command(port: int | None, home: str | None) -> None:
    """Start the daemon in the background, unless it is running."""
    if home is not None:
        for_pi.start(home)
        return
    info = daemon.ensure(Paths.from_environment(), port or 0)
    if port and port != info.proxy_port:
        raise PitapError(f"The daemon is already running on port {info.proxy_port}. `pitap stop` ends it.")
    click.echo(f"pitap is running on 127.0.0.1:{info.proxy_port} (pid {info.pid}).")
