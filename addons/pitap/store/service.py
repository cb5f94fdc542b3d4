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
_STOP_TIMEOUT_SECONDS = 200
_UNIT = """[Unit]
Description=pitap, a local proxy between pi and OpenAI

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
KillMode=mixed
TimeoutStopSec={stop_timeout}

[Install]
WantedBy=default.target
"""
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"})


@dataclass
class Service:
    """A service file, and the shell commands that switch it on and off."""

    path: Path
    content: bytes
    enable: str
    disable: str


def describe(command: Sequence[str], environ: Mapping[str, str], platform: str = sys.platform) -> Service:
    """The service that runs this command on a platform."""
    if platform == "darwin":
        return _launchd_agent(command, environ)
    if platform == "linux":
        return _systemd_unit(command, environ)
    raise PitapError("A service needs systemd or launchd. Here, run `pitap start` when you log in.")


def _launchd_agent(command: Sequence[str], environ: Mapping[str, str]) -> Service:
    path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    agent: dict[str, object] = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(environ),
        "ExitTimeOut": _STOP_TIMEOUT_SECONDS,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        # Any other type has its processor time and its I/O throttled.
        "ProcessType": "Interactive",
    }
    return Service(
        path,
        plistlib.dumps(agent),
        f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}",
        f"launchctl bootout gui/$(id -u)/{_LABEL}",
    )


def _systemd_unit(command: Sequence[str], environ: Mapping[str, str]) -> Service:
    import platformdirs

    unit = _UNIT.format(
        stop_timeout=_STOP_TIMEOUT_SECONDS,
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
