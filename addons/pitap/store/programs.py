"""Finds pi, and the proxy that it is set to use."""

import os
import shutil
import sys
from pathlib import Path

from pitap.store import pi_settings, shim
from pitap.util.errors import PitapError
from pitap.util.fields import text
from pitap.wire.wiring import unwired

INSTALL_PI = "With Node 26, run: npm install -g @earendil-works/pi-coding-agent@latest"


def find_pi() -> tuple[list[str], dict[str, str]]:
    """The command that runs pi, and the user's own environment to run it in."""
    environ = unwired(os.environ)
    if "PATH" in environ:
        environ["PATH"] = shim.left_out_of(environ["PATH"])
    if found := shutil.which("pi", path=environ.get("PATH")):
        return [found], environ
    # The copy that scripts/run installs beside the virtual environment, with a Node new enough for it.
    private = Path(sys.prefix).parent / ".tools" / "node_modules" / ".bin"
    if (private / "pi").exists():
        node = [str(private / "node")] if (private / "node").exists() else []
        return [*node, str(private / "pi")], environ
    raise PitapError(f"pi is not on PATH. {INSTALL_PI}")


def pi_proxy_setting(profile: Path | None = None) -> str:
    """pi's `httpProxy`, or nothing."""
    proxy = text(pi_settings.read(profile).get("httpProxy")) or ""
    return proxy.strip()
