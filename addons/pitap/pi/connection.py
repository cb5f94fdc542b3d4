"""Serves one bridge: each `on_…` method answers the bridge's call of that name."""

import asyncio
import inspect
import time
from pathlib import Path
from typing import Any

from msgspec import convert

from pitap import loader
from pitap.app.hub import Hub
from pitap.app.tools.runner import Tools
from pitap.pi import head_start, models
from pitap.pi.command import COMMANDS, Shortcuts
from pitap.pi.commands import settings, tier, tps
from pitap.pi.facts import Compaction, Event, Facts, Start, Surroundings, Terminal
from pitap.pi.footer import Footer
from pitap.pi.line import BOLD, Pen, cut
from pitap.pi.link import Link, Message, decode
from pitap.pi.logins import SessionLogins
from pitap.pi.presence import Presence
from pitap.pi.session import PiSession, PiSessions, explain
from pitap.pi.toolbox import Toolbox
from pitap.pi.traffic import Traffic
from pitap.util import citations
from pitap.util.errors import PitapError
from pitap.util.text import one_line

# Importing a module publishes its slash commands. The daemon loads this one in a thread.
SLASH_MODULES = [settings, tier, tps, *loader.modules("slash")]


class Connection:
    """Takes one bridge's messages, from before its session is attached until it ends."""

    def __init__(self, hub: Hub) -> None:
        self.link = Link()
        self._hub = hub
        self._bridges = hub.service(PiSessions)
        self._environment: dict[str, str] = {}
        self._terminal = Terminal()
        self._attached: PiSession | None = None
        self._drawing = asyncio.Lock()
        self._calls: dict[int, asyncio.Task[None]] = {}

    @property
    def _pi(self) -> PiSession:
        if self._attached is None:
            raise PitapError("pitap is still connecting to this session. Try again.")
        return self._attached

    def receive(self, line: bytes) -> None:
        """Take one message from the bridge. A failure shows in `status`, and the connection goes on."""
        try:
            self._dispatch(decode(line))
        except Exception as error:
            self._hub.faults.report("bridge", error)

    def _dispatch(self, message: Message) -> None:
        if message.cancel is not None:
            self._cancel(message.cancel)
        elif message.method is None:
            self._take_answer(message)
        elif message.id is None:
            self._take_notification(message)
        else:
            self._start_call(message.id, message)

    def _cancel(self, number: int) -> None:
        if number in self._calls:
            self._calls[number].cancel()

    def _take_answer(self, message: Message) -> None:
        self.link.answered(message)
        if message.id is None:
            self._hub.faults.report("bridge", f"pi refused a call: {one_line(message.error or '')[:200]}")

    def _take_notification(self, message: Message) -> None:
        """Handle a call that wants no answer. It runs at once, so that such calls keep their order."""
        # Until the session is attached, only its terminal is worth knowing.
        if self._attached or message.method == "terminal":
            getattr(self, f"on_{message.method}")(*message.args)

    def _start_call(self, number: int, message: Message) -> None:
        """Answer a call in the background, beside the others."""
        call = self._hub.spawn(self._answer(number, message), "bridge")
        self._calls[number] = call
        call.add_done_callback(lambda _: self._calls.pop(number, None))

    async def _answer(self, number: int, message: Message) -> None:
        try:
            handler = getattr(self, f"on_{message.method}")
            if message.method == "tool":
                # Its progress is sent under the call's id.
                result = handler(number, *message.args)
            else:
                result = handler(*message.args)
            if inspect.isawaitable(result):
                result = await result
            self.link.send({"id": number, "result": result})
        except Exception as error:
            self.link.send({"id": number, "error": explain(self._hub, error)})

    def close(self) -> None:
        self.link.close()
        for call in self._calls.values():
            call.cancel()
        if self._attached:
            self._bridges.all.remove(self._attached)
            self._attached.end()

    # Before there is a session

    async def on_hello(self, environment: dict[str, str], arguments: list[str]) -> object:
        self._environment = environment
        await self._hub.settings.refresh()
        self.link.tell("commands", _command_descriptions())
        wants_models = self._hub.settings.get().pi.fallback_models
        return {
            "tools": list(await self._hub.service(Tools).all()),
            "models": models.fallbacks(self._hub.paths, arguments) if wants_models else None,
            "citation": citations.PATTERN,
        }

    async def on_attach(self, start: object, facts: object) -> None:
        started = convert(start, Start)
        await self._hub.settings.refresh(Path(started.cwd))
        pi = PiSession(self._hub, self.link, started, self._environment)
        self._attached = pi
        pi.terminal = self._terminal
        self._bridges.all.append(pi)
        self.on_facts(facts)
        pi.part(Traffic)
        if pi.tui:
            pi.part(Footer)
            pi.part(Shortcuts)
        self._hub.hooks.pi_attached.send(pi)
        await pi.part(Toolbox).update()
        self._remember_offer(pi)

    def _remember_offer(self, pi: PiSession) -> None:
        """Keep what this session is given, for a pi that starts before its daemon."""
        if not pi.tui:
            return
        offer = head_start.Offer(
            provider=pi.facts.provider,
            model=pi.facts.model,
            oauth=pi.facts.oauth,
            commands=_command_descriptions(),
            tools=pi.part(Toolbox).on_offer(),
            skills=pi.part(Toolbox).skills(),
        )
        self._hub.spawn(asyncio.to_thread(head_start.remember, self._hub.paths, pi.folder, offer), "bridge")

    # Notifications

    def on_facts(self, facts: object) -> None:
        self._pi.part(Presence).update(convert(facts, Facts))
        self._pi.part(SessionLogins).update()

    def on_terminal(self, terminal: object) -> None:
        self._terminal = convert(terminal, Terminal)
        if self._attached:
            self._attached.terminal = self._terminal
            self._attached.events.send(Event("resize"))

    def on_surroundings(self, surroundings: object) -> None:
        self._pi.surroundings = convert(surroundings, Surroundings)
        self._pi.changed.send()

    def on_event(self, fields: object) -> None:
        pi = self._pi
        event = convert(fields, Event)
        pi.last_active = time.time()
        if event.type in ("agent_start", "agent_settled"):
            pi.busy = event.type == "agent_start"
        pi.events.send(event)

    def on_typing(self) -> None:
        self._pi.last_active = time.time()
        self._pi.part(Presence).expect_traffic()
        self._pi.events.send(Event("typing"))
        self._pi.changed.send()

    def on_key(self, key: str) -> None:
        self._pi.press(key)

    def on_leave(self, reason: str) -> None:
        # The settings or the model may have changed since it began.
        self._remember_offer(self._pi)
        self._pi.part(Presence).leave(reason)

    # Questions

    async def on_prompt(self, facts: object) -> None:
        self.on_facts(facts)
        await self._pi.part(Toolbox).update()

    def on_skills(self) -> list[str]:
        return self._pi.part(Toolbox).skills()

    async def on_command(self, name: str, text: str) -> None:
        if name not in COMMANDS:
            raise PitapError(f"This daemon has no /{name}. Run /reload.")
        await COMMANDS[name].run(self._pi, text.strip())

    async def on_complete(self, name: str, typed: str) -> object:
        return await COMMANDS[name].completions(self._pi, typed) or None

    async def on_tool(self, number: int, name: str, arguments: dict[str, Any], call: object) -> object:
        def show(partial: object) -> None:
            self.link.send({"id": number, "progress": partial}, slot=f"progress {number}")

        return await self._pi.part(Toolbox).answer(name, arguments, call, show)

    async def on_heading(self, name: str, arguments: object, width: int) -> list[str]:
        """A tool's label, with the first words that its call was given."""
        tool = await self._hub.service(Tools).get(name)
        given = "" if tool.grammar else _first_text(arguments)[: 4 * width]
        label, _, rest = cut(f"{tool.label}  {one_line(given)}", width).partition("  ")
        return [f"{Pen(self._color).paint(label, BOLD)} {rest}".rstrip()]

    async def on_card(self, name: str, data: object, expanded: bool, width: int) -> list[str]:
        tools = self._hub.service(Tools)
        try:
            # A long session asks for hundreds at once, and the proxy needs the pool's threads too.
            async with self._drawing:
                drawn = await tools.card(name, data, width=width, color=self._color, expanded=expanded)
            return drawn.split("\n")
        except KeyError, TypeError:
            # The session file may hold another extension's result under the same name.
            raise PitapError("This result has no card.") from None

    def on_price_factor(self, response_id: str | None) -> float | None:
        return self._pi.part(Traffic).price_factor(response_id)

    async def on_question(self, name: str, subject: object) -> object:
        answer = self._pi.answers.get(name)
        if answer is None:
            return None
        return await answer(self._pi, subject)

    async def on_compact(self, request: object) -> object:
        for compact in self._hub.hooks.compact:
            if result := await compact(self._pi, convert(request, Compaction)):
                return result
        return None

    @property
    def _color(self) -> bool:
        return not self._environment.get("NO_COLOR")


def _command_descriptions() -> dict[str, str]:
    return {name: command.description for name, command in COMMANDS.items()}


def _first_text(value: object) -> str:
    """The first string in a JSON value that is not empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return ""
    return next(filter(None, map(_first_text, value)), "")
