"""Takes alerts to the user: through pi's terminal or the desktop, and to their own command."""

import asyncio
import html
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from pitap.app.hub import Hub
from pitap.app.signals import Alert
from pitap.features.alerts import terminal
from pitap.pi.session import PiSession, PiSessions
from pitap.util.errors import PitapError
from pitap.util.text import one_line

_PROGRAM_TIMEOUT_SECONDS = 30
# The text is the script's argument, so it cannot become part of the script.
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "pitap"', "end run")


class Delivery:
    """Delivers each alert in the ways that the user's own settings name."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # Keeps the user's command to one run at a time, in the order of the alerts.
        self._command_turn = asyncio.Lock()

    def send(self, alert: Alert) -> None:
        """Deliver in the background. A failure shows in `status`."""
        # The user has just made that switch, so is looking at pi.
        if alert.event != "cache_switch":
            self._hub.spawn(self.notify(alert), "alerts")
        self._hub.spawn(self.run_command(alert), "alerts")

    async def notify(self, alert: Alert) -> str | None:
        """Show a notification. Returns where, if anywhere."""
        wanted = self._hub.settings.get().alerts.notify
        pi = self._terminal_for(alert)
        if pi and wanted in ("auto", "terminal"):
            pi.tell("screen.emit", terminal.notification(alert.text, pi.environment))
            return "pi's terminal"
        if wanted not in ("auto", "desktop"):
            return None
        try:
            await _run(_desktop_command(one_line(alert.text)))
        except PitapError:
            # A server has no desktop, which is no fault unless the user asked for one.
            if wanted == "desktop":
                raise
            return None
        return "the desktop"

    async def run_command(self, alert: Alert) -> bool:
        """Give the alert to the user's command. Returns whether there is one."""
        command = self._hub.settings.get().alerts.command
        if not command:
            return False
        session = self._hub.sessions.get(alert.session)
        document = {
            "event": alert.event,
            "text": alert.text,
            "at": time.time(),
            "session": alert.session,
            "project": str(session.project) if session and session.project else None,
            "details": alert.details,
        }
        async with self._command_turn:
            await _run(command, msgspec.json.encode(document) + b"\n")
        return True

    def _terminal_for(self, alert: Alert) -> PiSession | None:
        """The alert's own pi if that has a terminal, or else the one that was last in use."""
        terminals = [pi for pi in self._hub.service(PiSessions) if pi.tui]
        own = [pi for pi in terminals if pi.id == alert.session]
        return next(iter(own or terminals), None)


def _desktop_command(text: str) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", text]
    if not shutil.which("notify-send"):
        raise PitapError("Desktop notifications need notify-send, which is not installed.")
    # It reads the body as markup, after taking out one level of backslashes.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=pitap", "--", "pitap", body]


async def _run(command: Sequence[str], data: bytes = b"") -> None:
    """Run a program to its end, in the home folder and with no shell."""
    program, *arguments = command
    try:
        process = await asyncio.create_subprocess_exec(
            Path(program).expanduser() if program.startswith("~/") else program,
            *arguments,
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            cwd=Path.home(),
        )
    except (OSError, ValueError) as error:
        raise PitapError(f"Cannot run {program!r} for an alert: {error}.") from None
    try:
        await asyncio.wait_for(process.communicate(data), _PROGRAM_TIMEOUT_SECONDS)
    except TimeoutError:
        raise PitapError(f"{program!r} was ended after {_PROGRAM_TIMEOUT_SECONDS} s on an alert.") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise PitapError(f"{program!r} exited with status {process.returncode} on an alert.")
