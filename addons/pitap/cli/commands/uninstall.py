import click

from pitap.core.text import plain
from pitap.pi import launcher


@click.command("uninstall")
def command() -> None:
    """Undo `pitap install`. Settings and history stay."""
    if launcher.uninstall():
        click.echo(plain(f"Removed {launcher.loader_path()}. `pitap pi` still works."))
    else:
        click.echo("pitap is not installed in pi.")
