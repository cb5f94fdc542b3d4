"""The wiring as assignments in a shell's own syntax."""

import os
import shlex
from collections.abc import Callable

from pitap.cli import daemon
from pitap.cli.actions import print_json
from pitap.store import trust
from pitap.store.paths import Paths

_FISH = str.maketrans({"\\": "\\\\", "'": "\\'"})
# PowerShell also ends a string at a typographic quote.
_POWERSHELL = str.maketrans({quote: quote * 2 for quote in "'‘’‚‛"})
ASSIGNMENTS: dict[str, Callable[[str, str], str]] = {
    "sh": lambda name, value: f"export {name}={shlex.quote(value)}",
    "fish": lambda name, value: f"set -gx {name} '{value.translate(_FISH)}';",
    "powershell": lambda name, value: f"$env:{name} = '{value.translate(_POWERSHELL)}'",
}


def print_wiring(shell: str | None, as_json: bool) -> None:
    variables = daemon.variables(Paths.from_environment(), trust.for_any_program, None)
    if as_json:
        print_json(variables)
        return
    assign = ASSIGNMENTS[shell or _users_shell()]
    print(*(assign(name, value) for name, value in variables.items()), sep="\n", flush=True)


def _users_shell() -> str:
    if os.name == "nt":
        return "powershell"
    if os.environ.get("SHELL", "").endswith("fish"):
        return "fish"
    return "sh"
