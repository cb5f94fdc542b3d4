"""Who calls a tool, and what the tool may use while it runs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitap.app.session import Session
from pitap.app.tools import paths as workspace
from pitap.app.tools import pictures
from pitap.app.tools.agent import AgentTools
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError
from pitap.settings import Settings
from pitap.store.paths import Paths
from pitap.util.errors import UsageError
from pitap.wire.identity import Identity
from pitap.wire.tracker import Tracker
from pitap.wire.turn import Turn

if TYPE_CHECKING:
    from pitap.backend.client import Client

MAX_PICTURES = 5


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who calls a tool, and from where."""

    # For the ledger: `pi`, `cli`, `http` or `mcp`.
    client: str
    # The workspace.
    folder: Path | None
    # True for a command that a person typed, False for a model's call.
    is_user: bool = False
    session: Session | None = None
    # Where the caller is another process, its own values of `store.caller.variables`.
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    # The conversation's latest images in base64, oldest first.
    recent_images: Sequence[str] = field(default=(), repr=False)
    # For a model's call in pi. Files are then read and written through these alone.
    agent_tools: AgentTools | None = None
    # For any call in pi: puts a question to the bridge, as `pi.link.Link.ask` does.
    ask_pi: Callable[..., Awaitable[Any]] | None = None

    @property
    def identity(self) -> Identity:
        """Whose account the call uses: that of the pi session, or else that of the shell."""
        if self.session:
            return self.session.caller()
        return Identity.of(self.environ)


@dataclass(frozen=True)
class Progress:
    """What a running tool reports before its result."""

    text: str
    # True for the next piece of an answer; False for a line that replaces the one before.
    is_delta: bool = False


@dataclass(kw_only=True)
class Context(ABC):
    """What a running tool may use: its caller's files and settings, the network and the ledger."""

    caller: Caller
    settings: Settings
    paths: Paths
    # The call's row in the ledger.
    turn: Turn
    report: Callable[[Progress], None]

    def path(self, text: str) -> Path:
        """A path with its symlinks resolved: anywhere for the user, inside the workspace for a model."""
        if self.caller.agent_tools:
            return self.caller.agent_tools.locate(text)
        if self.caller.is_user:
            return workspace.resolve(self.caller.folder, text)
        return workspace.confine(self.caller.folder, text)

    async def picture(self, name: str) -> Path | str:
        """A picture that the caller may read: a file on this disk, or its content in base64."""
        if self.caller.agent_tools:
            return await self.caller.agent_tools.picture(name)
        return self.path(name)

    async def data_urls(self, files: Sequence[str], recent: int) -> list[bytes]:
        """The pictures for a request: these files, then the conversation's latest."""
        sources = list(dict.fromkeys([await self.picture(name) for name in files]))
        if recent > len(self.caller.recent_images):
            raise UsageError(
                f"recent_images is {recent}, but this call has {len(self.caller.recent_images)} "
                "from a conversation. Name files in `images` instead."
            )
        if recent:
            sources += self.caller.recent_images[-recent:]
        if not sources:
            return []
        if len(sources) > MAX_PICTURES:
            raise UsageError(f"That is {len(sources)} images. Give at most {MAX_PICTURES}.")
        return await self.offload(pictures.data_urls, sources)

    @abstractmethod
    def note_failure(self, error: BackendError) -> None:
        """Put the cause in the ledger. Needed only for an error that the tool catches."""

    @abstractmethod
    async def client(self) -> Client:
        """The HTTP client, which also holds the credentials."""

    @abstractmethod
    async def sending(self, url: str, credential: Credential | None, model: str) -> Tracker:
        """Call just before a paid request: from then on the call belongs in the ledger.

        The credential is None if pi makes the request. Raises Refused if the user's budget stops the call.
        """

    @abstractmethod
    async def tune(
        self, url: str, credential: Credential, body: dict[str, Any]
    ) -> tuple[dict[str, str], list[str]]:
        """Give a Responses body the caller's tier and answer detail. Returns headers to send, and notes."""

    @abstractmethod
    async def tier_rejected(self, error: BackendError) -> bool:
        """Whether an error rejects the tier that `tune` set. If so, `tune` leaves it out from now on."""

    @abstractmethod
    async def default_codex_model(self, credential: Credential) -> str:
        """The first model in the account's catalog."""

    @abstractmethod
    async def offload[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function where it cannot stall the proxy. Values must pickle."""
