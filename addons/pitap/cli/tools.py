"""Runs a tool as the user, in the daemon or else here, and shows its progress."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pitap.cli import actions, control
from pitap.store import caller
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

if TYPE_CHECKING:
    from pitap.app.hub import Hub

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


# Takes a `progress` or `delta` event.
type _Report = Callable[[Mapping[str, str]], None]


class _Status:
    """What a long call is doing, on standard error: a ticking line on a terminal, one line elsewhere."""

    def __init__(self) -> None:
        self.text = ""
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)
        self._thread.start()

    def _show(self) -> None:
        started = time.monotonic()
        ticks = 0
        redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        while not self._stopped.wait(0.1):
            elapsed = time.monotonic() - started
            if self.text and redraws:
                line = f"{_SPINNER[ticks % len(_SPINNER)]} {self.text} · {elapsed:.0f}s"
                click.echo(f"\r{line[: actions.terminal_width() - 1]}\x1b[K", err=True, nl=False)
                ticks += 1
            elif self.text and elapsed > 3:
                click.echo(f"{self.text}…", err=True)
                return
        if ticks:
            click.echo("\r\x1b[K", err=True, nl=False)

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()


def call(
    name: str,
    arguments: Mapping[str, Any],
    *,
    card: bool = False,
    expanded: bool = True,
    on_delta: Callable[[str], None] | None = None,
) -> Any:
    """The result as the control API gives it. Arguments that are None or empty tuples are left out."""
    command = {
        "arguments": {key: value for key, value in arguments.items() if value not in (None, ())},
        "folder": str(Path.cwd()),
        "environ": caller.variables(keys=True),
        "width": actions.terminal_width() if card else None,
        "color": actions.wants_color(),
        "expanded": expanded,
    }
    try:
        json.dumps(command["arguments"], ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise UsageError("An argument is not valid UTF-8 text. Check the terminal's encoding.") from None
    status = _Status()

    def report(event: Mapping[str, str]) -> None:
        if "progress" in event:
            status.text = plain(event["progress"])
        elif on_delta:
            status.stop()
            on_delta(plain(event["delta"]))

    try:
        result = actions.in_daemon_or_here(
            lambda paths: _in_daemon(paths, name, command, report),
            lambda hub: _here(hub, name, command, report),
        )
    finally:
        status.stop()
    actions.print_warnings(result)
    return result


def show(name: str, arguments: Mapping[str, Any], *, as_json: bool, expanded: bool = True) -> None:
    """Print the card or the data, and exit with the call's status."""
    result = call(name, arguments, card=not as_json, expanded=expanded)
    if as_json:
        actions.print_json(result["data"])
    else:
        click.echo(result["card"], color=True)
    sys.exit(int(result["is_error"]))


def has_input() -> bool:
    """Whether standard input is a file or a pipe."""
    return sys.stdin is not None and not sys.stdin.isatty()


def read_input(limit: int) -> str:
    """Standard input, as text."""
    data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(data) > limit:
        raise UsageError(f"Standard input is longer than {limit:,} bytes. Send less.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"Standard input is not UTF-8 text (at byte {error.start:,}).") from None


def _in_daemon(paths: Paths, name: str, command: dict[str, Any], report: _Report) -> Any:
    for line in control.lines(paths, f"/commands/{name}", command):
        if not line.endswith(b"\n"):
            break
        event = json.loads(line)
        if "error" in event:
            if event["exit_code"] == UsageError.exit_code:
                raise UsageError(event["error"])
            raise PitapError(event["error"])
        if "data" in event:
            return event
        report(event)
    raise PitapError("The daemon stopped during the call, which was not retried. See `pitap status`.")


async def _here(hub: Hub, name: str, command: dict[str, Any], report: _Report) -> bytes:
    from pitap.app.tools.envelope import Command, progress_event, run_command

    pieces = await run_command(hub, name, Command(**command), lambda step: report(progress_event(step)))
    return b"".join(pieces)
