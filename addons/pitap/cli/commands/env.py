"""`pitap env`."""

import click

from pitap.cli import shells
from pitap.cli.options import json_option


@click.command("env")
@click.option(
    "--shell", type=click.Choice(list(shells.ASSIGNMENTS), case_sensitive=False), help="By default, your own."
)
@json_option
def command(shell: str | None, as_json: bool) -> None:
    """Print the variables that send a shell's programs through pitap.

    Use it as `eval "$(pitap env)"`. It starts the daemon if needed.
    """
    shells.print_wiring(shell, as_json)
