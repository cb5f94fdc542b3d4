"""Which tools a caller has, and the running of one."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

from pitap.app.activity import Activity
from pitap.app.hub import Hub
from pitap.app.own_call import OwnCall
from pitap.app.tools import registry
from pitap.app.tools.context import Caller, Progress
from pitap.app.tools.hub_context import HubContext
from pitap.app.tools.tool import Result, Tool
from pitap.util.errors import PitapError, UsageError
from pitap.wire.turn import Turn

type AnyTool = Tool[Any, Any]

# For the last result, and the picture in it, to reach pi.
_HANDOVER_SECONDS = 0.5


class UnknownTool(UsageError):
    """No tool has that name."""


class SwitchedOff(PitapError):
    """The settings keep the tool from this caller."""


class Tools:
    """Offers the tools to their callers, runs them, and draws their results."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._all: dict[str, AnyTool] | None = None
        # The tasks that are running a prepaid tool, or passing its result on.
        self.prepaid: set[asyncio.Task[Any]] = set()

    async def all(self) -> dict[str, AnyTool]:
        if self._all is None:
            self._all = await asyncio.to_thread(registry.tools)
        return self._all

    async def get(self, name: str) -> AnyTool:
        tools = await self.all()
        if name not in tools:
            raise UnknownTool(f"There is no tool {name[:80]!r}. The tools are {', '.join(tools)}.")
        return tools[name]

    async def definitions(self, caller: Caller | None = None) -> list[dict[str, Any]]:
        """The definitions of the tools that the caller is offered. Without a caller, those of all."""
        tools = list((await self.all()).values())
        if caller:
            await self._hub.settings.refresh(caller.folder)
            tools = [tool for tool in tools if not self.refusal(tool, caller)]
        return await asyncio.to_thread(lambda: [tool.definition for tool in tools])

    def refusal(self, tool: AnyTool, caller: Caller) -> str | None:
        """Why this caller cannot use the tool, if it cannot."""
        if caller.is_user:
            return None
        settings = self._hub.settings.get(caller.folder)
        session = caller.session
        answers = (switch(tool, caller) for switch in self._hub.hooks.tool_switch)
        verdict = next((answer for answer in answers if answer is not None), None)
        if verdict is False:
            return f"{tool.name} is switched off for this model."
        if verdict is None and not tool.enabled(settings, session):
            remedy = f" The user can change that with the setting {tool.switch}." if tool.switch else ""
            return f"{tool.name} is switched off for models.{remedy}"
        elsewhere = session is not None and session.login not in ("codex", "chatgpt")
        if tool.uses_subscription and elsewhere and not settings.tools.other_providers:
            return (
                f"{tool.name} is only for models that run on a ChatGPT subscription. "
                "The user can change that with the setting tools.other_providers."
            )
        return None

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        caller: Caller,
        report: Callable[[Progress], None] = lambda progress: None,
    ) -> Result[Any]:
        """Run a tool and record the call. Raises PitapError. Cancelling it cancels the request."""
        tool = await self.get(name)
        await self._hub.settings.refresh(caller.folder)
        refusal = self.refusal(tool, caller)
        if refusal:
            raise SwitchedOff(refusal)
        parameters = tool.parse(arguments, is_user=caller.is_user)
        if tool.prepaid:
            self._hold_daemon()
        turn = Turn(
            time.time(),
            kind=tool.name,
            session=caller.session.id if caller.session else None,
            project=str(caller.folder) if caller.folder else None,
            client=caller.client,
            cost_usd=0.0 if tool.local else None,
        )
        hub = self._hub
        settings = hub.settings.get(caller.folder)
        call = OwnCall(hub, turn)
        context = HubContext(
            hub=hub, call=call, caller=caller, settings=settings, paths=hub.paths, turn=turn, report=report
        )
        with hub.service(Activity).working(), call.recording(always=tool.local):
            result = await tool.run(parameters, context)
            if result.is_error:
                turn.outcome = turn.outcome or "failed"
        result.turn = turn
        return result

    def _hold_daemon(self) -> None:
        if self._hub.stopping.is_set():
            raise PitapError("The daemon is stopping, so nothing was sent. Try again when it has.")
        task = asyncio.current_task()
        assert task
        self.prepaid.add(task)
        task.add_done_callback(self.prepaid.discard)

    async def finish(self) -> None:
        """Wait for the prepaid calls, each of which ends at its own timeout at the latest."""
        if self.prepaid:
            await asyncio.wait(self.prepaid)
            await asyncio.sleep(_HANDOVER_SECONDS)

    async def card(self, name: str, data: Any, *, width: int, color: bool, expanded: bool = True) -> str:
        """A result's data as terminal text. The data may have been stored as JSON in between."""
        tool = await self.get(name)

        def draw() -> str:
            from pitap.util.render import render

            return render(tool.card(data, expanded), width=max(20, width), color=color)

        return await asyncio.to_thread(draw)
