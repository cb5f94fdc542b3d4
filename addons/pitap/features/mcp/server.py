"""The tools as an MCP server."""

import asyncio
import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

import pitap
from pitap.app.hub import Hub
from pitap.app.signals import unexpected_failure
from pitap.app.tools.context import Caller, Progress
from pitap.app.tools.runner import Tools
from pitap.util.errors import PitapError

_WATCH_SECONDS = 1
# Clients give up on a silent call after a minute or so, and an image can take three.
_HEARTBEAT_SECONDS = 2


class _Handlers:
    def __init__(self, hub: Hub, folder: Path) -> None:
        self.changes = InMemorySubscriptionBus()
        self._tools = hub.service(Tools)
        self._caller = Caller(client="mcp", folder=folder)
        self._session: ServerSession | None = None
        self._listed: list[dict[str, Any]] | None = None

    async def list_tools(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        self._listed = await self._tools.definitions(self._caller)
        self._session = context.session
        return types.ListToolsResult(tools=[_for_mcp(definition) for definition in self._listed])

    async def call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        status = ""
        changed = asyncio.Event()

        def report(progress: Progress) -> None:
            nonlocal status
            if not progress.is_delta:
                status = progress.text
                changed.set()

        async def beat() -> None:
            for count in itertools.count(1):
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _HEARTBEAT_SECONDS)
                changed.clear()
                await context.session.report_progress(count, message=status)

        beating = asyncio.create_task(beat())
        # In a task of its own: the SDK cancels every wait of a cancelled handler, clean-up included.
        work = asyncio.create_task(self._tools.call(call.name, call.arguments or {}, self._caller, report))
        try:
            result = await asyncio.shield(work)
        except Exception as error:
            said = str(error) if isinstance(error, PitapError) else unexpected_failure(error)
            return types.CallToolResult(content=[types.TextContent(text=said)], is_error=True)
        finally:
            beating.cancel()
            work.cancel()
        images = [types.ImageContent(data=it.base64.decode(), mime_type=it.mime_type) for it in result.images]
        return types.CallToolResult(
            content=[types.TextContent(text=result.text), *images],
            structured_content=result.data,
            is_error=result.is_error,
        )

    async def watch_settings(self) -> None:
        """Tell the client when a tool is switched on or off."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(PitapError):
                await self._announce_changes()

    async def _announce_changes(self) -> None:
        if self._session is None:
            return
        listed = self._listed
        offered = await self._tools.definitions(self._caller)
        if offered == listed:
            return
        self._listed = offered
        # Newer clients subscribe; older ones are simply told.
        await self.changes.publish(ToolsListChanged())
        await self._session.send_tool_list_changed()


def _for_mcp(definition: dict[str, Any]) -> types.Tool:
    return types.Tool(
        name=definition["name"],
        title=definition["label"],
        description=" ".join([definition["description"], *definition["guidelines"]]),
        input_schema=definition["input_schema"],
        output_schema=definition["output_schema"],
        annotations=types.ToolAnnotations(
            read_only_hint=definition["read_only"], open_world_hint=not definition["local"]
        ),
    )


async def serve(hub: Hub, folder: Path) -> None:
    handlers = _Handlers(hub, folder)
    server = Server(
        "pitap",
        version=pitap.__version__,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_subscriptions_listen=ListenHandler(handlers.changes),
    )
    hub.spawn(handlers.watch_settings(), "MCP")
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, options)
