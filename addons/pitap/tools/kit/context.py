"""Who calls a tool, and what the tool may use while it runs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pitap.core.session import Session
from pitap.core.settings import Settings
from pitap.core.turn import Turn
from pitap.store.paths import Paths
from pitap.tools.kit import workspace


@dataclass(frozen=True, kw_only=True)
class Caller:
    # For the ledger: `pi`, `cli`, `http` or `mcp`.
    client: str
    # The workspace.
    folder: Path | None
    # True for a command that a person typed, False for a model's call.
    is_user: bool = False
    session: Session | None = None
    # Where the caller is another process, its own values of the variables that tools read.
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    # The conversation's latest images in base64, oldest first.
    recent_images: Sequence[str] = field(default=(), repr=False)


@dataclass(frozen=True)
class Progress:
    text: str
    # True for the next piece of an answer; False for a line that replaces the one before.
    is_delta: bool = False


@dataclass(kw_only=True)
class Context(ABC):
    caller: Caller
    settings: Settings
    paths: Paths
    # The call's row in the ledger.
    turn: Turn
    report: Callable[[Progress], None]

    def path(self, text: str) -> Path:
        """A path with its symlinks resolved: anywhere for the user, inside the workspace for a model."""
        locate = workspace.resolve if self.caller.is_user else workspace.confine
        return locate(self.caller.folder, text)

    @abstractmethod
    async def offload[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function where it cannot stall the proxy. Values must pickle."""
