"""The script that makes `pi` mean `pitap pi` in the commands that a pi runs.

Those commands get the user's own proxy variables, so a pi among them would go round pitap. The bridge puts
the script's folder first on their PATH (see pi/bridge/children.ts).
"""

import os
import shlex
import sys
from pathlib import Path

from pitap.store.paths import Paths
from pitap.util.files import write_atomically

_FOLDER = "pitap-shim"
_SCRIPT = """#!/bin/sh
# Written by pitap, so that a pi that is started from inside pi goes through it too.
python={python}
if [ -x "$python" ]; then
    {home}exec "$python" -P -m pitap pi "$@"
fi
# pitap has been removed, so the next pi on PATH is the one.
rm -f -- "$0" && exec pi "$@"
"""


def write(paths: Paths) -> None:
    """Make the script run this pitap, with this home."""
    home = ""
    if os.environ.get("PITAP_HOME", "").strip():
        home = f"PITAP_HOME=${{PITAP_HOME:-{shlex.quote(str(paths.state))}}} "
    script = _SCRIPT.format(python=shlex.quote(sys.executable), home=home)
    write_atomically(paths.state / _FOLDER / "pi", os.fsencode(script), mode=0o700)


def left_out_of(search_path: str) -> str:
    """A PATH without the script of this or any other pitap."""
    folders = search_path.split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if Path(folder).name != _FOLDER)
