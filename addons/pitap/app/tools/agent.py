"""pi's own tools, as one of pitap's may call them while it runs.

Each call passes the user's guards, and lands wherever an extension has moved the workspace.
"""

import os
import shlex
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pitap.app.tools.paths import confine
from pitap.util.errors import PitapError

_BUILTIN = "builtin"


class Refused(PitapError):
    """One of pi's tools is off, was blocked or failed."""


class Unreachable(Refused):
    """There is no telling what the workspace holds."""


class Truncation(msgspec.Struct, rename="camel"):
    """How much of a file `read` has shown."""

    truncated: bool = False
    output_lines: int = 0


class Outcome(msgspec.Struct, rename="camel"):
    """The result of one of pi's tools."""

    is_error: bool
    # The first block of text. Extensions add their remarks in further ones.
    text: str = ""
    # In base64.
    image: str | None = None
    truncation: Truncation | None = None


@dataclass(frozen=True)
class AgentTools:
    """The tools of the pi session that made a call."""

    folder: Path
    # For each tool that can be called: `builtin`, or the file of the extension that provides it.
    sources: Mapping[str, str]
    # Given a tool, its arguments, and whether to run it even after the user has pressed Escape.
    execute: Callable[[str, Mapping[str, object], bool], Coroutine[Any, Any, Outcome]]

    @property
    def is_local(self) -> bool:
        """Whether the files are certainly on this machine's disk."""
        return all(self.sources.get(name, _BUILTIN) == _BUILTIN for name in ("read", "edit", "write"))

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.sources:
                raise Refused(f"pi's {name} tool is switched off.")
        if "bash" in names and self.sources["bash"] == _BUILTIN and self.sources.get("write") != _BUILTIN:
            raise Refused("pi's bash tool may not see the same files as its write tool.")

    def locate(self, name: str) -> Path:
        """A path inside the workspace. This disk's links are followed only if the files are on it."""
        if self.is_local:
            return confine(self.folder, name)
        written = Path(os.path.normpath(self.folder / name))
        if name.startswith("~/") or not written.is_relative_to(self.folder):
            raise Refused(f"{name} may be outside the workspace. Give a relative path inside it.")
        # An extension that replaces pi's tools may still use this disk.
        confine(self.folder, name)
        return written

    def spell(self, path: Path) -> str:
        """A path as pi's tools take it: relative, as the workspace may be in another folder elsewhere."""
        if not path.is_relative_to(self.folder):
            return str(path)
        relative = path.relative_to(self.folder).as_posix()
        if relative.startswith(("~", "@", "-", "file:")):
            return f"./{relative}"
        return relative

    def quote(self, path: Path) -> str:
        return shlex.quote(self.spell(path))

    async def run(self, name: str, arguments: Mapping[str, object], *, undoing: bool = False) -> Outcome:
        self.require(name)
        outcome = await self.execute(name, arguments, undoing)
        if outcome.is_error:
            raise Refused(f"pi's {name} tool said: {outcome.text.strip().rstrip('.')[:1000]}.")
        return outcome

    async def exists(self, path: Path, *, undoing: bool = False) -> bool:
        if self.is_local:
            return os.path.lexists(path)
        outcome = await self.execute("read", {"path": self.spell(path), "limit": 1}, undoing)
        if not outcome.is_error:
            return True
        if outcome.text.startswith("ENOENT"):
            return False
        # Over SSH, `read` fails alike for a missing file, an unreadable one and a lost connection.
        name = self.quote(path)
        command = f"if test -e {name} || test -L {name}; then echo present; else echo absent; fi"
        try:
            answer = await self.run("bash", {"command": command}, undoing=undoing)
        except Refused as error:
            raise Unreachable(f"cannot tell whether {self.spell(path)} exists: {error}") from None
        return "absent" not in answer.text.split()

    async def picture(self, name: str) -> Path | str:
        """Have pi read a picture. Returns the file if it is on this disk, or else pi's copy in base64."""
        path = self.locate(name)
        outcome = await self.run("read", {"path": self.spell(path), "limit": 1})
        if outcome.image is None:
            raise Refused(f"{name} is not a PNG, JPEG, WebP or GIF image that pi can read.")
        if self.is_local:
            # pi shrinks what it reads.
            return path
        return outcome.image
