"""An action is what a CLI command and a slash command share: parameters in, data and a view out.

It runs in the daemon when there is one, and otherwise in the command's own process. The daemon has
the same environment for every caller, so whatever depends on the caller comes through `Call`.
"""

import asyncio
import functools
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

from pydantic import ConfigDict, ValidationError, validate_call

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.settings import Settings
from pitap.util.errors import NeedsConfirmation, UsageError
from pitap.wire.hosts import Login
from pitap.wire.identity import Identity

if TYPE_CHECKING:
    from rich.console import RenderableType


class Call:
    """One run of an action: who asked for it, and from where."""

    def __init__(
        self,
        hub: Hub,
        folder: Path | None = None,
        session: Session | None = None,
        confirmed: bool = False,
        identity: Identity | None = None,
    ) -> None:
        self.hub = hub
        self.identity = identity or Identity.own()
        self.folder = folder
        # The pi session that a slash command was typed in.
        self.session = session
        self.confirmed = confirmed

    @property
    def settings(self) -> Settings:
        return self.hub.settings.get(self.folder)

    async def account(self) -> str | None:
        """The key of the caller's Codex account, or None if it has no Codex login."""
        return await self.hub.service(Backend).credentials.account_of(self.identity)

    async def logins(self) -> set[Login]:
        """The kinds of login that the caller has."""
        return await self.hub.service(Backend).credentials.logins_of(self.identity)

    def project(self) -> Path:
        """The folder for `--project`."""
        if not self.folder:
            raise UsageError("This folder has been deleted, or its name is not UTF-8, so it is no project.")
        return self.folder

    def confirm(self, question: str) -> None:
        """Go on only with the user's yes. The action is then run again, so ask before changing anything."""
        if not self.confirmed:
            raise NeedsConfirmation(question)


@dataclass
class Reply[D]:
    """What an action found or did, for programs and for people."""

    # What `--json` prints: anything that msgspec can encode.
    data: D
    # Called in a thread, and only when someone will read it.
    view: Callable[[], RenderableType]
    exit_code: int = 0
    # Unless the reply says what is wrong with the settings, the CLI adds that to it.
    has_settings_problems: bool = False

    async def text(self, width: int, color: bool) -> str:
        def draw() -> str:
            from pitap.util.render import render

            return render(self.view(), width=width, color=color)

        return await asyncio.to_thread(draw)


@dataclass
class Section:
    """A part of `pitap status`."""

    data: dict[str, Any] = field(default_factory=dict)
    rows: list[tuple[str, RenderableType]] = field(default_factory=list)
    order: int = 50


type Action[**P, D] = Callable[Concatenate[Call, P], Awaitable[Reply[D]]]

_ACTIONS: dict[str, Action[..., Any]] = {}
_MODULE = re.compile(r"pitap\.(app|features\.\w+)\.actions(\.\w+)?")


def action[**P, D](function: Action[P, D]) -> Action[P, D]:
    """Publish `async def name(call, *, ...)` to the CLI, and check its parameters at each call.

    It must be in a module or package named `actions`.
    """
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))(function)

    @functools.wraps(function)
    async def checked(call: Call, /, *args: P.args, **kwargs: P.kwargs) -> Reply[D]:
        await call.hub.settings.refresh(call.folder)
        try:
            return await validated(call, *args, **kwargs)
        except ValidationError as error:
            if error.title != function.__name__:
                raise
            first = error.errors()[0]
            raise UsageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None

    _ACTIONS[f"{function.__module__}.{function.__name__}"] = checked
    return checked


async def find(hub: Hub, name: str) -> Action[..., Any]:
    """The action with this full dotted name, whose module is imported if need be."""
    module = name.rpartition(".")[0]
    if name not in _ACTIONS and _MODULE.fullmatch(module):
        try:
            await hub.load(module)
        except ModuleNotFoundError as error:
            if not module.startswith(str(error.name)):
                raise
    if name not in _ACTIONS:
        raise UsageError(f"This daemon has no action {name!r}. After an upgrade, run `pitap restart`.")
    return _ACTIONS[name]
