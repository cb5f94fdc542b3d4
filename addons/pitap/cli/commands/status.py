"""`pitap status`."""

from typing import TYPE_CHECKING

import click

from pitap.cli import control
from pitap.cli.actions import Deferred, Runner, print_json, working_folder
from pitap.cli.options import json_option
from pitap.store import caller
from pitap.store.paths import Paths
from pitap.util.errors import PitapError

if TYPE_CHECKING:
    from pitap.app.actions import status as status_actions
else:
    status_actions = Deferred("pitap.app.actions.status")

_LINE_ACTION = "/actions/pitap.app.actions.status_line.show"
# A shell prompt waits for the line, so a daemon that is slower than this is left out of it.
_LINE_TIMEOUT_SECONDS = 1


@click.command("status")
@click.option("--line", is_flag=True, help="Print one plain line, for tmux or a shell prompt.")
@json_option
def command(line: bool, as_json: bool) -> None:
    """Show the daemon, the tier, quota, sessions and anything that went wrong."""
    if not line:
        Runner(as_json=as_json).show(status_actions.show)
    elif as_json:
        print_json({"line": _line()})
    else:
        print(_line())


def _line() -> str:
    """Asks only a running daemon: starting, replacing or doing without one would hold up a prompt."""
    import threading

    answers = ["pitap ?"]
    asking = threading.Thread(target=lambda: answers.append(_ask_for_line()), daemon=True)
    asking.start()
    asking.join(_LINE_TIMEOUT_SECONDS)
    return answers[-1]


def _ask_for_line() -> str:
    request = {"folder": working_folder(), "environ": caller.variables()}
    try:
        return str(control.post(Paths.from_environment(), _LINE_ACTION, request)["data"])
    except control.NotRunning:
        return "pitap off"
    except PitapError:
        return "pitap ?"
