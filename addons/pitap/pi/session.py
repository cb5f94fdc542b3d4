"""A pi session with a bridge, as the features see it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

from pitap.app.action import Action, Call, Reply
from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.signals import Signal, unexpected_failure
from pitap.pi.facts import Event, Facts, Start, Surroundings, Terminal
from pitap.pi.link import Link
from pitap.settings import Settings
from pitap.util.errors import NeedsConfirmation, PitapError
from pitap.util.text import plain
from pitap.wire.identity import Identity

Level = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class PickerRow:
    """A line of `PiSession.pick`."""

    id: str
    label: str
    value: str = ""
    description: str = ""


@dataclass(frozen=True, eq=False)
class _Capture:
    keys: Sequence[str]
    pressed: Callable[[str], object]
    spare: bool


class PiSession:
    """A running pi session, connected through the bridge.

    It ends on /new, /reload, a fork or exit. After that `tell()` does nothing and `ask()` raises `Gone`.

    Lines to draw go to the terminal as they are: pass foreign text through `plain` first. Outside pi's
    terminal interface nothing is drawn and dialogs give None.
    """

    def __init__(self, hub: Hub, link: Link, start: Start, environment: dict[str, str]) -> None:
        self.hub = hub
        self.link = link
        self.start = start
        self.id = start.id
        self.folder = Path(start.cwd)
        self.tui = start.mode == "tui"
        # A few of pi's variables, such as CODEX_HOME; bridge/events.ts lists them.
        self.environment = environment
        self.identity = Identity.of(environment, self.folder)
        self.color = not environment.get("NO_COLOR")
        self.session: Session = hub.sessions.touch(start.id)
        self.facts = Facts()
        self.terminal = Terminal()
        self.surroundings = Surroundings()
        self.busy = start.busy
        self.last_active = time.time()
        self.events = Signal[[Event]](hub.faults)
        # Its facts, terminal or surroundings are new.
        self.changed = Signal[[]](hub.faults)
        self.ended = Signal[[]](hub.faults)
        # What features answer when their part of the bridge asks a question, by its name.
        self.answers: dict[str, Callable[[PiSession, object], Awaitable[object]]] = {}
        self._captures: list[_Capture] = []
        self._parts: dict[object, object] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def settings(self) -> Settings:
        return self.hub.settings.get(self.folder)

    def part[T](self, make: Callable[[PiSession], T]) -> T:
        """This session's one instance of a class, made on first use."""
        if make not in self._parts:
            self._parts[make] = make(self)
        return cast(T, self._parts[make])

    def listen[**P](self, signal: Signal[P], listener: Callable[P, object]) -> None:
        """Connect to a signal until this session ends."""
        self.ended.connect(signal.connect(listener))

    def spawn(self, work: Coroutine[Any, Any, object], *, outlive: bool = False) -> asyncio.Task[None]:
        """Run until this session ends, or with `outlive` to its own end. A failure is shown to the user."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.notify(explain(self.hub, error), "error")

        task = self.hub.spawn(guarded(), "pi")
        if not outlive:
            self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())
        return task

    def end(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.ended.send()

    # Any method of pi's extension API (`pi.…`) or context (`ctx.…`). None arrives as undefined.

    def tell(self, path: str, *args: object, slot: str | None = None) -> None:
        self.link.tell("call", path, *args, slot=slot)

    async def ask(self, path: str, *args: object) -> Any:
        return await self.link.ask("call", path, *args)

    # Drawing

    def notify(self, text: str, level: Level = "info") -> None:
        """Plain text, of any number of lines. pi replaces an `info` notice with the next one."""
        self.tell("ctx.ui.notify", plain(text), level)

    def show(self, drawn: str) -> None:
        """Like `notify`, for text that `render` has drawn at `text_width`."""
        # pi dims a notice, and the first style of ours would end that halfway through a line.
        self.tell("ctx.ui.notify", f"\x1b[0m{drawn}" if self.tui else drawn, "info")

    @property
    def text_width(self) -> int:
        """The room for a line of the transcript."""
        return max(20, self.terminal.columns - 3)

    def set_status(self, key: str, line: str | None) -> None:
        self.tell("screen.status", key, line, slot=f"status {key}")

    def set_working(self, text: str | None) -> None:
        """Text after pi's word on the working line."""
        self.tell("screen.working", text and f"Working {text}", text, slot="working")

    def set_widget(self, key: str, lines: Sequence[str] | None, *, below: bool = False) -> None:
        """Lines above or below the editor. One that is too wide is cut, unless it holds a picture."""
        placement = "belowEditor" if below else "aboveEditor"
        self.tell("screen.draw", f"pitap-{key}", lines, placement, slot=f"widget {key}")

    def set_footer(self, lines: Sequence[str] | None) -> None:
        self.tell("screen.draw", "footer", lines, slot="footer")

    # Input

    def capture(
        self, keys: Sequence[str], pressed: Callable[[str], object], *, spare: bool = False
    ) -> Callable[[], None]:
        """Take keys such as `ctrl+x` from pi, in dialogs too, until the returned function is called.

        A `spare` key is taken only where pi can do without it: at an empty editor, outside dialogs.
        Escape is never taken while it would stop the agent.
        """
        capture = _Capture(keys, pressed, spare)

        def update(captures: list[_Capture]) -> None:
            self._captures = captures
            always = [key for each in captures if not each.spare for key in each.keys]
            spared = [key for each in captures if each.spare for key in each.keys]
            self.link.tell("keys", always, spared, slot="keys")

        update([capture, *self._captures])
        return lambda: update([other for other in self._captures if other is not capture])

    def press(self, key: str) -> None:
        """The latest capture of a key gets it."""
        if capture := next((each for each in self._captures if key in each.keys), None):
            capture.pressed(key)

    async def select(self, title: str, options: Sequence[str], timeout: float | None = None) -> int | None:
        """The index of the chosen option. The options must differ."""
        labels = [plain(option) for option in options]
        chosen = await self.ask("dialogs.select", plain(title), labels, timeout and timeout * 1000)
        return labels.index(chosen) if chosen in labels else None

    async def confirm(self, question: str) -> bool:
        """Ask yes or no. No comes first, so that a stray Enter agrees to nothing."""
        return await self.select(question, ["No", "Yes"]) == 1

    async def input(self, title: str) -> str | None:
        return cast(str | None, await self.ask("dialogs.input", plain(title)))

    async def pick(self, title: str, rows: Sequence[PickerRow], selected: str | None = None) -> str | None:
        """The id of the row chosen from a long, searchable list."""
        items = [
            {
                "id": r.id,
                "label": plain(r.label),
                "currentValue": plain(r.value),
                "description": plain(r.description),
            }
            for r in rows
        ]
        return cast(str | None, await self.ask("screen.pick", plain(title), items, selected))

    def paste(self, text: str) -> None:
        """Into the editor, unsent."""
        self.tell("ctx.ui.pasteToEditor", plain(text))

    # The conversation

    def send_message(
        self, kind: str, content: object, details: object = None, *, display: bool = True, run: bool = True
    ) -> None:
        """A custom message, which the model reads. With `run`, it starts a run or steers the current one."""
        message = {"customType": kind, "content": content, "details": details, "display": display}
        self.tell("pi.sendMessage", message, {"triggerTurn": run, "deliverAs": "steer"})

    def note(self, drawn: str) -> None:
        """Add text to the transcript for good. The model never sees it; pi wraps it."""
        self.store("note", drawn)

    def store(self, kind: str, data: object) -> None:
        """Keep JSON in pi's session file, unseen by the user and the model."""
        self.tell("pi.appendEntry", f"pitap-{kind}", data)

    async def stored(self, kind: str) -> list[Any]:
        """What `store` put on the current branch, oldest first."""
        return [entry.get("data") for entry in await self.entries(f"pitap-{kind}")]

    async def entries(self, entry_type: str) -> list[dict[str, Any]]:
        """The current branch's entries of one type, such as `compaction`, oldest first."""
        return cast(list[dict[str, Any]], await self.link.ask("entries", entry_type))

    async def summarize(self) -> dict[str, Any]:
        """Within a compaction hook: have pi write its usual summary, and give its CompactionResult."""
        return cast(dict[str, Any], await self.link.ask("summarize"))

    # Actions

    def call(self) -> Call:
        """What to give an action that runs for this session."""
        return Call(self.hub, self.folder, self.session, identity=self.identity)

    async def run[**P, D](
        self, action: Action[P, D], /, *args: P.args, **kwargs: P.kwargs
    ) -> Reply[D] | None:
        """Run an action for this session, asking where it needs a yes. None when the answer was no."""
        call = self.call()
        try:
            return await action(call, *args, **kwargs)
        except NeedsConfirmation as question:
            if not await self.confirm(str(question)):
                self.notify("Nothing was changed.")
                return None
        call.confirmed = True
        return await action(call, *args, **kwargs)

    async def show_action[**P](self, action: Action[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run an action and show what the CLI would print."""
        reply = await self.run(action, *args, **kwargs)
        if reply:
            self.show(await reply.text(self.text_width, self.color and self.tui))


class PiSessions:
    """The attached sessions: `hub.service(PiSessions)`."""

    def __init__(self, hub: Hub) -> None:
        self.all: list[PiSession] = []

    def __iter__(self) -> Iterator[PiSession]:
        """The most recently active first."""
        return iter(sorted(self.all, key=lambda pi: pi.last_active, reverse=True))

    def get(self, session_id: str | None) -> PiSession | None:
        return next((pi for pi in self if pi.id == session_id), None)


def explain(hub: Hub, error: Exception) -> str:
    """What to tell the user of a failure. An unexpected one also shows in `status`."""
    if isinstance(error, PitapError):
        return plain(str(error))
    hub.faults.report("pi", error)
    return unexpected_failure(error)
