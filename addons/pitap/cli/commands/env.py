import os
import shlex
from collections.abc import Callable

import click

from pitap.cli import daemon
from pitap.cli.actions import json_option, print_json
from pitap.store import trust
from pitap.store.paths import Paths

_FISH = str.maketrans({"\\": "\\\\", "'": "\\'"})
# PowerShell also ends a string at a typographic quote.
_POWERSHELL = str.maketrans({quote: quote * 2 for quote in "'‘’‚‛"})
_ASSIGNMENTS: dict[str, Callable[[str, str], str]] = {
    "sh": lambda name, value: f"export {name}={shlex.quote(value)}",
    "fish": lambda name, value: f"set -gx {name} '{value.translate(_FISH)}';",
    "powershell": lambda name, value: f"$env:{name} = '{value.translate(_POWERSHELL)}'",
}


@click.command("env")
@click.option(
    "--shell", type=click.Choice(list(_ASSIGNMENTS), case_sensitive=False), help="By default, your own."
)
@json_option
def command(shell: str | None, as_json: bool) -> None:
    """Print the variables that send a shell's programs through pitap.

    Use it as `eval "$(pitap env)"`. It starts the daemon if needed.
    """
    variables = daemon.variables(Paths.from_environment(), trust.for_any_program, None)
    if as_json:
        print_json(variables)
        return
    own = (
        "powershell" if os.name == "nt" else "fish" if os.environ.get("SHELL", "").endswith("fish") else "sh"
    )
    for name, value in variables.items():
        click.echo(_ASSIGNMENTS[shell or own](name, value))
