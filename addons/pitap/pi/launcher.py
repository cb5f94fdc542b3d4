"""How pi comes to load the bridge: for one run, or for good. Every start of pi waits for this module."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from pitap.store.paths import Paths, pi_agent_dir
from pitap.store.programs import pi_proxy_setting
from pitap.util.errors import PitapError
from pitap.util.files import write_atomically

BRIDGE = Path(__file__).with_name("bridge") / "pitap.ts"
# Tells the bridge where the daemon's address and token are, so that neither is in the environment.
DAEMON_FILE = "PITAP_DAEMON_FILE"
# JSON: the command that the bridge runs when it finds no daemon.
START_COMMAND = "PITAP_START_COMMAND"
_SUBCOMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")
_MARK = "// Written by `pitap install`; `pitap uninstall` removes it."
_LOADER = """{mark}
export default async function (pi) {{
  // pi must still start after pitap itself has been removed.
  const bridge = await import({bridge}).catch(() =>
    console.error("pitap has moved or is gone. Run `pitap install`, or delete extensions/pitap.ts."));
  await bridge?.default(pi, {installed});
}}
"""


def starts_session(arguments: Sequence[str]) -> bool:
    """Whether pi will start a session. Its own subcommands take no extension and make no turn."""
    words = list(arguments)
    while words and words[0].partition("=")[0] == "--agent-dir":
        option = words.pop(0)
        if "=" not in option and words:
            words.pop(0)
    return not words or words[0] not in _SUBCOMMANDS


def with_bridge(arguments: Sequence[str]) -> list[str]:
    """pi's arguments, with the bridge as an extension.

    pi takes the word after an extension's flag as its value, so `--fast "a prompt"` would lose the prompt.
    """
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = ["--fast=true" if word == "--fast" else word for word in arguments[:end]]
    return ["-e", str(BRIDGE), *options, *arguments[end:]]


def adopt_proxy_setting() -> None:
    """pi's `httpProxy` setting stands for HTTPS_PROXY, so its children must get that back as the user's."""
    if {"HTTPS_PROXY", "https_proxy"}.isdisjoint(os.environ) and (proxy := pi_proxy_setting()):
        os.environ["HTTPS_PROXY"] = proxy


def loader_path() -> Path:
    return pi_agent_dir() / "extensions" / "pitap.ts"


def is_installed() -> bool:
    path = loader_path()
    return path.is_file() and _MARK.encode() in path.read_bytes()


def install(paths: Paths, variables_command: Sequence[str]) -> None:
    """Write the extension that loads the bridge into every pi.

    `variables_command` starts the daemon if need be, and prints pi's variables as JSON.
    """
    _refuse_foreign_file()
    installed = {"daemonFile": str(paths.daemon), "command": variables_command}
    text = _LOADER.format(mark=_MARK, bridge=json.dumps(str(BRIDGE)), installed=json.dumps(installed))
    write_atomically(loader_path(), text.encode(), mode=0o644)


def uninstall() -> bool:
    """Remove that extension, and say whether it was there."""
    _refuse_foreign_file()
    was_installed = is_installed()
    loader_path().unlink(missing_ok=True)
    return was_installed


def _refuse_foreign_file() -> None:
    if loader_path().exists() and not is_installed():
        raise PitapError(f"pitap did not write {loader_path()}, and leaves it alone. Move it away first.")
