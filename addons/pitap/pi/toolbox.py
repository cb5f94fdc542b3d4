"""The registry's tools in one pi session: offering them, running them and citing their sources."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct, convert

from pitap.app.tools import brief
from pitap.app.tools.agent import AgentTools, Outcome
from pitap.app.tools.context import Caller, Progress
from pitap.app.tools.runner import AnyTool, Tools
from pitap.app.tools.tool import Result
from pitap.pi.facts import Event
from pitap.pi.session import PiSession
from pitap.util import citations
from pitap.util.errors import UsageError
from pitap.util.text import plain
from pitap.wire.turn import Turn

_PROGRESS_SECONDS = 0.1
# The end of a streamed answer is enough to show that it is coming.
_PROGRESS_CHARS = 1000


class ToolCall(Struct):
    """A model's call of one of pitap's tools, and the tools that it may call in turn."""

    id: str
    sources: dict[str, str]


class Toolbox:
    """The tools of one pi session: `pi.part(Toolbox)`."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._tools = pi.hub.service(Tools)
        self._offered: dict[str, dict[str, Any]] = {}
        self._all: dict[str, AnyTool] = {}
        self._updating = asyncio.Lock()
        self._links: dict[str, str] = {}
        pi.listen(pi.hub.hooks.settings_changed, lambda: pi.spawn(self.update()))
        pi.listen(pi.hub.hooks.session_changed, lambda it: it is pi.session and pi.spawn(self.update()))
        pi.events.connect(self._take)
        if pi.tui:
            pi.spawn(self._recall_links())

    async def update(self) -> None:
        """Bring pi's tools in line with the settings and the model. Only changes are sent."""
        async with self._updating:
            self._all = await self._tools.all()
            wanted = {each["name"]: each for each in await self._tools.definitions(self._caller())}
            # pi may still hold tools from the daemon before.
            start = self._pi.start
            stale = (start.reason == "reconnect" or start.had_head_start) and not self._offered
            for definition in await self._tools.definitions():
                name = definition["name"]
                tool = _for_pi(wanted.get(name, definition), name in wanted)
                tool["needs"] = self._all[name].needs
                if offered := self._all[name].offered_in_pi:
                    tool["parameters"] = brief.shortened(tool["parameters"], offered)
                if tool != self._offered.get(name) and (name in wanted or name in self._offered or stale):
                    self._offered[name] = tool
                    self._pi.link.tell("tool", tool)

    def on_offer(self) -> list[dict[str, Any]]:
        """The tools that pi may use now, as it was sent them."""
        return [tool for tool in self._offered.values() if tool["exposure"] != "hidden"]

    def skills(self) -> list[str]:
        """The folders of the skills that come with the tools on offer."""
        offered = [self._all[tool["name"]] for tool in self.on_offer()]
        folders = [Path(inspect.getfile(tool.run)).with_name("skills") for tool in offered]
        return [str(folder) for folder in dict.fromkeys(folders) if folder.is_dir()]

    async def answer(
        self, name: str, arguments: dict[str, Any], call: object, show: Callable[[object], None]
    ) -> object:
        """Run a model's call, and give pi's AgentToolResult."""
        result = await self.call(
            name,
            arguments,
            lambda text: show({"content": [_text(text)], "details": {}}),
            agent_tools=self._agent_tools(convert(call, ToolCall)),
        )
        answer = {
            "content": content(result),
            "details": {"data": result.data},
            "structuredContent": result.data,
            "isError": result.is_error,
        }
        usage = usage_of(result.turn)
        if usage:
            answer["usage"] = usage
        return answer

    async def call(
        self,
        name: str,
        arguments: dict[str, Any],
        show: Callable[[str], None],
        *,
        is_user: bool = False,
        agent_tools: AgentTools | None = None,
    ) -> Result[Any]:
        """Run a tool, and `show` its progress."""
        text = ""
        shown_at = 0.0
        in_answer = False

        def report(progress: Progress) -> None:
            nonlocal text, shown_at, in_answer
            before = text if progress.is_delta and in_answer else ""
            text = (before + progress.text)[-_PROGRESS_CHARS:]
            in_answer = progress.is_delta
            if not before or time.monotonic() - shown_at >= _PROGRESS_SECONDS:
                shown_at = time.monotonic()
                show(plain(text))

        count = arguments.get("recent_images")
        if count and not (isinstance(count, int) and 0 < count <= 16):
            raise UsageError("recent_images: give a small number of images")
        images = await self._pi.link.ask("images", count) if count else ()
        caller = replace(self._caller(is_user, images), agent_tools=agent_tools)
        result = await self._tools.call(name, arguments, caller, report)
        self.cite(result.links)
        return result

    def cite(self, links: Mapping[str, str]) -> None:
        """Show these references as these Markdown links, on this branch of the session from now on."""
        if links:
            self._pi.store("links", links)
            citations.learn(self._links, links.items())
            self._pi.link.tell("links", self._links)

    async def _recall_links(self) -> None:
        stored = await self._pi.stored("links")
        had_links = bool(self._links)
        self._links = {}
        for links in stored:
            citations.learn(self._links, links.items())
        if self._links or had_links:
            self._pi.link.tell("links", self._links)

    def _take(self, event: Event) -> None:
        if event.type == "session_tree" and self._pi.tui:
            self._pi.spawn(self._recall_links())

    def _agent_tools(self, call: ToolCall) -> AgentTools:
        async def execute(name: str, arguments: Mapping[str, object], undoing: bool) -> Outcome:
            return convert(await self._pi.link.ask("execute", call.id, name, arguments, undoing), Outcome)

        return AgentTools(self._pi.folder.resolve(), call.sources, execute)

    def _caller(self, is_user: bool = False, images: Any = ()) -> Caller:
        pi = self._pi
        return Caller(
            client="pi",
            folder=pi.folder,
            is_user=is_user,
            session=pi.session,
            environ=pi.environment,
            recent_images=images,
            ask_pi=pi.link.ask,
        )


def content(result: Result[Any]) -> list[dict[str, str]]:
    images = [{"type": "image", "mimeType": it.mime_type, "data": it.base64.decode()} for it in result.images]
    return [_text(result.text), *images]


def usage_of(turn: Turn | None) -> dict[str, Any] | None:
    """A tool's own tokens, in the form that pi adds to its totals."""
    if turn is None or turn.input_tokens is None:
        return None
    cached = turn.cached_tokens or 0
    output = turn.output_tokens or 0
    nothing = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
    tokens = {"input": turn.input_tokens - cached, "output": output, "cacheRead": cached}
    cost = {**nothing, "total": turn.cost_usd or 0}
    return {**nothing, **tokens, "totalTokens": turn.input_tokens + output, "cost": cost}


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _for_pi(definition: Mapping[str, Any], offered: bool) -> dict[str, Any]:
    """pi cannot forget a tool, but a hidden one is out of the prompt and out of reach."""
    tool = {
        "name": definition["name"],
        "label": definition["label"],
        "description": definition["description"],
        "promptSnippet": definition["snippet"],
        "promptGuidelines": definition["guidelines"],
        "parameters": definition["input_schema"],
        "outputSchema": definition["output_schema"],
        "annotations": {"readOnlyHint": definition["read_only"], "openWorldHint": not definition["local"]},
        "exposure": "direct",
    }
    if not offered:
        tool["exposure"] = "hidden"
    elif definition["model_only"]:
        tool["exposure"] = "model-only"
    if definition["sequential"]:
        tool["executionMode"] = "sequential"
    if grammar := definition["grammar"]:
        tool["constrainedSampling"] = {"type": "grammar", "variants": {"openai_lark": grammar}}
    return tool
