"""The scripts that come first on the PATH of the commands that a pi runs (see pi/bridge/children.ts).

Those commands get the user's own proxy variables, so a pi among them would go round pitap. One script
therefore makes `pi` mean `pitap pi`. Another supplies `pitap`, if that is not on PATH.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

from pitap.store.paths import Paths
from pitap.util.files import write_atomically

_FOLDER = "pitap-shim"
_SCRIPT = """#!/bin/sh
# Written by pitap, for the commands that pi runs.
python={python}
if [ -x "$python" ]; then
    {home}exec "$python" -P -m {command} "$@"
fi
# This pitap has been removed, so the next {name} on PATH is the one.
rm -f -- "$0" && exec {name} "$@"
"""


def write(paths: Paths) -> None:
    """Make the scripts run this pitap, with this home."""
    _write_script(paths, "pi", "pitap pi")
    if shutil.which("pitap", path=left_out_of(os.environ.get("PATH", ""))):
        (paths.state / _FOLDER / "pitap").unlink(missing_ok=True)
    else:
        _write_script(paths, "pitap", "pitap")


def left_out_of(search_path: str) -> str:
    """A PATH without the scripts of this or any other pitap."""
    folders = search_path.split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if Path(folder).name != _FOLDER)


def _write_script(paths: Paths, name: str, command: str) -> None:
    home = ""
    if os.environ.get("PITAP_HOME", "").strip():
        home = f"PITAP_HOME=${{PITAP_HOME:-{shlex.quote(str(paths.state))}}} "
    script = _SCRIPT.format(python=shlex.quote(sys.executable), home=home, name=name, command=command)
    write_atomically(paths.state / _FOLDER / name, os.fsencode(script), mode=0o700)
