"""Who is calling. The daemon serves every shell and every pi, so a call brings its own logins and proxy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pitap.wire.hosts import Login
from pitap.wire.wiring import unwired, with_absolute_roots


class RunningPi(Protocol):
    """A pi that can be asked about its logins."""

    def provider_for(self, login: Login) -> str | None:
        """The provider on which the session has, or last had, this kind of login."""

    async def secret_of(self, provider: str) -> str | None:
        """The token or key that pi would send to this provider now. None once that pi has gone."""

    def account_sent_for(self, named: str | None) -> str | None:
        """The Codex account that turns really use while pi names this one, if an extension swaps it."""


@dataclass(frozen=True)
class Identity:
    """The caller of an action or a tool, as far as it decides whose account is used and by which way."""

    # pi's folder for this caller, which holds auth.json.
    profile: Path
    # The caller's variables, as they were before pitap wired them.
    environ: Mapping[str, str] = field(repr=False)
    # Inside pi, pi knows better than its files which login the session has.
    pi: RunningPi | None = None
    # For a session with no bridge: the Codex account that its turns use.
    account: str | None = None
    # The provider that the user named for this call, if any.
    provider: str | None = None

    @classmethod
    def of(cls, environ: Mapping[str, str], folder: Path | None = None) -> Identity:
        """The identity of a process that has these variables and works in this folder."""
        own = with_absolute_roots(unwired(environ), folder or Path())
        home = Path(own.get("HOME") or Path.home())
        named = own.pop("PI_CODING_AGENT_DIR", "").strip()
        if named:
            own["PI_CODING_AGENT_DIR"] = str(_absolute(named, home, folder))
        profile = own.get("PI_CODING_AGENT_DIR") or home / ".pi" / "agent"
        return cls(Path(profile), own)

    @classmethod
    def own(cls) -> Identity:
        """The identity of this process."""
        return cls.of(os.environ)


def _absolute(text: str, home: Path, folder: Path | None) -> Path:
    path = Path(text)
    if path.parts[:1] == ("~",):
        return home.joinpath(*path.parts[1:])
    if folder:
        return folder / path
    return path.absolute()
