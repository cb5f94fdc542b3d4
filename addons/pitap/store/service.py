"""The file that has systemd or launchd keep the daemon running."""

import plistlib
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitap.util.errors import PitapError

_LABEL = "local.pitap"
# Seconds for a stopping daemon to finish an image that is paid for.
_PATIENCE = 200
_UNIT = """[Unit]
Description=pitap, a local proxy between pi and OpenAI

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
KillMode=mixed
TimeoutStopSec={patience}

[Install]
WantedBy=default.target
"""
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"})


@dataclass
class Service:
    path: Path
    content: bytes
    # Shell commands.
    enable: str
    disable: str


def describe(command: Sequence[str], environ: Mapping[str, str], platform: str = sys.platform) -> Service:
    if platform == "darwin":
        path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
        agent: dict[str, object] = {
            "Label": _LABEL,
            "ProgramArguments": [*command],
            "EnvironmentVariables": dict(environ),
        }
        agent |= {"ExitTimeOut": _PATIENCE}
        content = plistlib.dumps(agent | {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}})
        enable = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}"
        return Service(path, content, enable, f"launchctl bootout gui/$(id -u)/{_LABEL}")
    if platform != "linux":
        raise PitapError("A service needs systemd or launchd. Here, run `pitap start` when you log in.")
    import platformdirs

    unit = _UNIT.format(
        patience=_PATIENCE,
        command=" ".join(_quoted(word).replace("$", "$$") for word in command),
        environment="\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in environ.items()),
    )
    return Service(
        platformdirs.user_config_path("systemd") / "user" / "pitap.service",
        unit.encode(),
        "systemctl --user daemon-reload && systemctl --user enable --now pitap",
        "systemctl --user disable --now pitap",
    )


def _quoted(word: str) -> str:
    return f'"{word.translate(_ESCAPES)}"'
