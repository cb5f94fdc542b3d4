"""The voice panel in a terminal. The daemon runs the call; this shows its events and passes on the keys."""

import asyncio
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import click
import msgspec
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from pitap.cli import daemon
from pitap.features.voice import view
from pitap.features.voice.state import Dictated, Ended, Mode, Said, Show, Told, VoiceEvent, VoiceState
from pitap.store import caller
from pitap.store.paths import Paths
from pitap.util.errors import PitapError, UsageError
from pitap.util.text import plain

_EVENTS: msgspec.json.Decoder[VoiceEvent] = msgspec.json.Decoder(VoiceEvent)
_LEVEL_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}


class VoicePanel(App[Ended]):
    """Shows one voice session until it ends. With `once`, it is a few inline rows for one recording."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { padding: 1 2; }
    Screen:inline { height: auto; border: none; padding: 0 1; }
    #log { height: 1fr; margin-top: 1; scrollbar-size: 0 0; }
    Screen:inline #log { height: auto; margin-top: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,enter", "press", priority=True),
        Binding("escape,q,ctrl+c,ctrl+shift+l", "leave", priority=True),
    ]

    def __init__(self, socket: ClientConnection, *, once: bool) -> None:
        super().__init__(ansi_color=True)
        self.lines: list[Text] = []
        self.dictated: list[str] = []
        self._socket = socket
        # One recording, begun without a key, and then the end.
        self._once = once
        self._state: VoiceState | None = None
        self._top = Static()
        self._captions = Static()
        self._log_view = VerticalScroll(self._captions, id="log")

    def compose(self) -> ComposeResult:
        yield self._top
        yield self._log_view

    def on_mount(self) -> None:
        self._log_view.anchor()
        self.run_worker(self._listen())

    def on_resize(self) -> None:
        self._draw()

    async def action_press(self) -> None:
        await self._send("Press")

    async def action_leave(self) -> None:
        await self._send("Stop")

    async def _send(self, name: str) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._socket.send(msgspec.json.encode({"type": name}))

    async def _listen(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            async for message in self._socket:
                event = _EVENTS.decode(message)
                if isinstance(event, Ended):
                    self.exit(event)
                    return
                await self._take(event)
        self.exit(Ended("Voice ended because the connection to the daemon was lost.", failed=True))

    async def _take(self, event: VoiceEvent) -> None:
        match event:
            case Show(state):
                self._state = state
                self._draw()
            case Said(utterance):
                self._add_line(view.utterance(utterance))
            case Told(text, level):
                self._add_line(Text(plain(text), _LEVEL_STYLES[level]))
            case Dictated(text) if self._once:
                self.dictated.append(text)
                await self._send("Stop")
            case Dictated(text):
                self._add_line(Text(text))

    def _add_line(self, line: Text) -> None:
        self.lines.append(line)
        self._log_view.mount(Static(line), before=self._captions)

    def _draw(self) -> None:
        state = self._state
        if state is None:
            return
        width = self._top.size.width or self.size.width - 4
        leave = "esc hang up" if state.mode == "call" else "esc quit"
        rows = [view.header(state, "space", leave, width), view.meters(state, width, 60)]
        if not self._once:
            partner = f"pi in {state.agent}" if state.agent else "no pi session attached"
            rows.insert(1, Text(partner, "dim"))
        self._top.update(Text("\n", no_wrap=True).join(rows))
        self._captions.update(Text("\n").join(map(view.utterance, state.captions)))
        self._captions.display = bool(state.captions)


def require_terminal(otherwise: str) -> None:
    """Refuse to open the microphone where nothing can show it. `otherwise` says what to do instead."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError(f"This needs a terminal to show that the microphone is on. {otherwise}")


def run(mode: Mode, session: str | None, overrides: dict[str, str]) -> Sequence[str]:
    """Hold the panel until voice ends. Returns what was dictated, if that is the mode."""
    info = daemon.ensure(Paths.from_environment())
    once = mode == "dictation"
    begin = {
        "type": "Begin",
        "mode": mode,
        "folder": str(Path.cwd()),
        "session": session,
        "environ": caller.variables(),
        "overrides": overrides,
    }

    async def hold() -> VoicePanel:
        async with connect(
            f"ws://127.0.0.1:{info.control_port}/voice/face",
            additional_headers={"Authorization": f"Bearer {info.token}"},
            proxy=None,
            compression=None,
        ) as socket:
            await socket.send(msgspec.json.encode(begin))
            if once:
                await socket.send(msgspec.json.encode({"type": "Press"}))
            panel = VoicePanel(socket, once=once)
            await panel.run_async(inline=once, mouse=not once)
            return panel

    panel = asyncio.run(hold())
    # The panel's screen is gone, and what it showed may be kept nowhere else.
    for line in panel.lines:
        click.echo(line.plain, err=once)
    ended = panel.return_value or Ended()
    if ended.failed and not panel.dictated:
        raise PitapError(ended.reason)
    if ended.reason:
        click.echo(plain(ended.reason), err=True)
    return panel.dictated
