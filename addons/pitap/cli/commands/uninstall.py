import click

from pitap.pi import launcher
from pitap.util.text import plain


@click.command("uninstall")
def command() -> None:
    """Undo `pitap install`. Settings and history stay."""
    if launcher.uninstall():
        click.echo(plain(f"Removed {launcher.loader_path()}. `pitap pi` still works."))
    else:
        click.echo("pitap is not installed in pi.")
