"""An action is what a CLI command and a slash command share: parameters in, data and a view out.

It runs in the daemon when there is one, and otherwise in the command's own process. The daemon has
the same environment for every caller, so whatever depends on the caller comes through `Call`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, ValidationError, validate_call

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.core import plugins
from pitap.core.errors import NeedsConfirmation, UsageError
from pitap.core.identity import Identity
from pitap.core.session import Session
from pitap.core.settings import Settings
from pitap.core.wire import Login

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
class Reply:
    # What `--json` prints: anything that msgspec can encode.
    data: Any
    # Called in a thread, and only when someone will read it.
    view: Callable[[], RenderableType]
    exit_code: int = 0

    async def text(self, width: int, color: bool) -> str:
        def draw() -> str:
            from pitap.core.render import render

            return render(self.view(), width=width, color=color)

        return await asyncio.to_thread(draw)


@dataclass
class Section:
    """A part of `pitap status`."""

    data: dict[str, Any] = field(default_factory=dict)
    rows: list[tuple[str, RenderableType]] = field(default_factory=list)
    order: int = 50


_ACTIONS: dict[str, Callable[..., Awaitable[Reply]]] = {}


def action[F: Callable[..., Awaitable[Reply]]](function: F) -> F:
    """Publish `async def name(call, *, ...)` as `module.name`. Its parameters are validated."""
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    _ACTIONS[name] = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    return function


async def run(name: str, call: Call, parameters: Mapping[str, Any]) -> Reply:
    await call.hub.settings.refresh(call.folder)
    module = name.partition(".")[0]
    if name not in _ACTIONS and module in plugins.names("pitap.app.actions"):
        await call.hub.load(f"pitap.app.actions.{module}")
    if name not in _ACTIONS:
        raise UsageError(f"This daemon has no action {name!r}. After an upgrade, run `pitap restart`.")
    try:
        return await _ACTIONS[name](call, **parameters)
    except ValidationError as error:
        if error.title != name.partition(".")[2]:
            raise
        first = error.errors()[0]
        raise UsageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
