"""Runs an action for a command, in the daemon or else here, and prints its answer."""

import json
import os
import shutil
import sys
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pitap.cli import control, daemon
from pitap.store import caller
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

if TYPE_CHECKING:
    from pitap.app.action import Action
    from pitap.app.hub import Hub


class Deferred:
    """Stands for a module of actions without importing it, which would double a command's time.

    A command imports the real module under TYPE_CHECKING, so that mypy checks its calls.
    """

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> SimpleNamespace:
        return SimpleNamespace(__module__=self._module, __name__=name)


class Runner:
    """Runs actions with a command's `--json` and `--yes`."""

    def __init__(self, *, as_json: bool = False, yes: bool = False) -> None:
        self._as_json = as_json
        self._yes = yes

    def show[**P](self, action: Action[P, Any], /, *_: P.args, **parameters: P.kwargs) -> None:
        """Run an action, print its text or its data, and exit with its status."""
        request: dict[str, Any] = {"parameters": parameters, "confirmed": self._yes}
        if not self._as_json:
            request |= {"width": terminal_width(), "color": wants_color()}
        answer = _ask(_name_of(action), request)
        print_warnings(answer)
        if self._as_json:
            print_json(answer["data"])
        elif answer["text"]:
            print(answer["text"], flush=True)
        if answer["exit_code"]:
            sys.exit(answer["exit_code"])

    def data[**P](self, action: Action[P, Any], /, *_: P.args, **parameters: P.kwargs) -> Any:
        """Run an action for its data, as plain JSON values."""
        return _ask(_name_of(action), {"parameters": parameters, "confirmed": self._yes})["data"]


def _name_of(action: Action[..., Any]) -> str:
    return f"{action.__module__}.{action.__name__}"


def print_warnings(answer: Mapping[str, Any]) -> None:
    for warning in answer.get("warnings", ()):
        print(f"pitap: {plain(warning)}", file=sys.stderr)


def print_json(value: object) -> None:
    # ASCII only, so that no control character reaches a terminal.
    print(json.dumps(value, indent=2), flush=True)


def terminal_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def wants_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def working_folder() -> str | None:
    """The current folder. None if it cannot hold a project: it is deleted, or its name is not text."""
    try:
        return str(Path.cwd()).encode().decode()
    except FileNotFoundError, UnicodeError:
        return None


def with_hub[T](work: Callable[[Hub], Awaitable[T]]) -> T:
    """Run in this process, with a hub of its own."""
    import asyncio

    from pitap.app.hub import Hub

    async def run() -> T:
        async with Hub() as hub:
            return await work(hub)

    return asyncio.run(run())


def in_daemon_or_here(in_daemon: Callable[[Paths], Any], here: Callable[[Hub], Awaitable[bytes]]) -> Any:
    """The daemon's answer. With no daemon running, the one that `here` makes as JSON in this process."""
    paths = Paths.from_environment()
    daemon.replace_if_older(paths)
    try:
        return in_daemon(paths)
    except control.NotRunning:
        return json.loads(with_hub(here))


def _ask(name: str, request: dict[str, Any]) -> Any:
    """Send a request, and send it again once the user has confirmed it, if it needs that."""
    answer = _send(name, request)
    if "confirm" not in answer:
        return answer
    import click

    question = plain(answer["confirm"])
    if not sys.stdin.isatty():
        raise UsageError(f"{question}\nThere is no terminal to ask on. Add --yes to go ahead.")
    if not click.confirm(question, default=False, err=True):
        raise PitapError("Nothing was changed.")
    return _send(name, {**request, "confirmed": True})


def _send(name: str, request: dict[str, Any]) -> Any:
    request = {**request, "folder": working_folder(), "environ": caller.variables()}

    def in_daemon(paths: Paths) -> Any:
        return control.post(paths, f"/actions/{_name_in_daemon(paths, name)}", request)

    async def here(hub: Hub) -> bytes:
        from pitap.app import envelope

        return await envelope.answer(hub, name, envelope.ActionRequest(**request))

    return in_daemon_or_here(in_daemon, here)


def _name_in_daemon(paths: Paths, name: str) -> str:
    """Keeps `status`, `tier` and `config` working while a busy daemon of the first release runs on."""
    if daemon.is_first_release(paths):
        return name.removeprefix("pitap.app.actions.")
    return name
