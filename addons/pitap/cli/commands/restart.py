import click

from pitap.cli import daemon
from pitap.cli.commands import start
from pitap.store.paths import Paths


@click.command("restart")
@click.pass_context
def command(context: click.Context) -> None:
    """Stop the daemon and start it again. An idle pi carries on."""
    from pitap.backend.network import Network
    from pitap.store.settings import SettingsStore

    paths = Paths.from_environment()
    # What would keep a new daemon from starting must not cost the sessions the one they have.
    SettingsStore(paths).get()
    Network().roots()
    daemon.stop(paths)
    context.invoke(start.command)
