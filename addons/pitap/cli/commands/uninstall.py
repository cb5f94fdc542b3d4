"""`pitap uninstall`."""

import click

from pitap.pi import launcher
from pitap.store import pi_package
from pitap.util.text import plain


@click.command("uninstall")
def command() -> None:
    """Undo `pitap install`. Settings and history stay."""
    was_installed = launcher.uninstall()
    if was_installed:
        click.echo(plain(f"Removed {launcher.loader_path()}. `pitap pi` still works."))
    if pi_package.is_installed():
        click.echo("pi still loads pitap as a package. Run `pi remove` with the source that `pi list` shows.")
    elif not was_installed:
        click.echo("pitap is not installed in pi.")
