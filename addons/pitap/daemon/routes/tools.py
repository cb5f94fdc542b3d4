"""`GET /tools` and `POST /tools/<name>` serve models and scripts; `/commands/<name>` serves the CLI."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tornado.iostream import StreamClosedError

from pitap.app.tools import envelope as tool_envelope
from pitap.app.tools.context import Caller, Progress
from pitap.app.tools.runner import SwitchedOff, Tools, UnknownTool
from pitap.daemon.api import Endpoint
from pitap.util.errors import PitapError, UsageError

_LINES = "application/x-ndjson"
# Above the longest prompt. Pictures come as paths.
_MAX_ARGUMENTS = 32 * 2**20


class ToolEndpoint(Endpoint):
    _streaming = False

    def prepare(self) -> None:
        super().prepare()
        if len(self.request.body) > _MAX_ARGUMENTS:
            raise UsageError(f"A tool's arguments may take at most {_MAX_ARGUMENTS >> 20} MiB.")

    def caller(self) -> Caller:
        named, folder = self.get_query_argument("session", ""), self.get_query_argument("folder", "")
        session = self.hub.sessions.find(named) if named else None
        if folder and not (Path(folder).is_absolute() and Path(folder).is_dir()):
            raise UsageError("`folder` must be the absolute path of a folder.")
        workspace = Path(folder) if folder else session.project if session else None
        return Caller(client="http", folder=workspace, session=session, environ=self._environ())

    def _environ(self) -> Mapping[str, str]:
        """The daemon's own variables, unless the caller names another pi profile, which gets none of them."""
        profile = self.get_query_argument("profile", "")
        if not profile:
            return os.environ
        if self.get_query_argument("session", ""):
            raise UsageError("A session has its own profile. Give `session` or `profile`, not both.")
        if not (Path(profile).is_absolute() and Path(profile).is_dir()):
            raise UsageError("`profile` must be the absolute path of pi's agent directory.")
        return {"PI_CODING_AGENT_DIR": profile}

    def send_event(self, event: object) -> None:
        self._streaming = True
        self.set_header("Content-Type", _LINES)
        self.write(json.dumps(event) + "\n")
        self.flush()

    def report(self, progress: Progress) -> None:
        self.send_event(tool_envelope.progress_event(progress))

    async def deliver(self, run: Callable[[], Awaitable[Iterator[bytes]]]) -> None:
        """Once progress has been sent the status is 200 for good, so an error is then the last line."""
        self.set_header("Content-Type", "application/json")
        try:
            pieces = await run()
        except (UnknownTool, SwitchedOff) as error:
            self.set_status(404 if isinstance(error, UnknownTool) else 403)
            self.reply({"error": str(error), "exit_code": error.exit_code})
        except PitapError as error:
            if not self._streaming:
                raise
            self.send_event({"error": str(error), "exit_code": error.exit_code})
        else:
            with suppress(StreamClosedError):
                for count, piece in enumerate(pieces):
                    self.write(piece)
                    if count > 1:
                        await self.flush()
                        await asyncio.sleep(0)


class Listing(ToolEndpoint):
    async def get(self) -> None:
        self.reply({"tools": await self.hub.service(Tools).definitions(self.caller())})


class Call(ToolEndpoint):
    async def post(self, name: str) -> None:
        report = self.report if _LINES in self.request.headers.get("Accept", "") else lambda progress: None

        async def run() -> Iterator[bytes]:
            arguments = self.body(dict[str, Any])
            return tool_envelope.pieces(
                await self.hub.service(Tools).call(name, arguments, self.caller(), report)
            )

        await self.deliver(run)


class Command(ToolEndpoint):
    async def post(self, name: str) -> None:
        command = self.body(tool_envelope.Command)
        await self.deliver(lambda: tool_envelope.run_command(self.hub, name, command, self.report))


ROUTES = [(r"/tools", Listing), (r"/tools/(\w+)", Call), (r"/commands/(\w+)", Command)]
