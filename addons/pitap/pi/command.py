"""Slash commands and shortcuts. Each module in `pi/commands/` declares some with these decorators."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from pitap.pi.session import PiSession
from pitap.settings import Settings
from pitap.util.errors import UsageError
from pitap.util.text import plain

Run = Callable[[PiSession, str], Awaitable[None]]
Press = Callable[[PiSession], Awaitable[None]]
# Whole argument texts, each with or without a description.
Candidates = Iterable[str | tuple[str, str]]
Complete = Callable[[PiSession, str], Candidates | Awaitable[Candidates]]


@dataclass(frozen=True)
class Command:
    """A slash command."""

    description: str
    run: Run
    complete: Complete | Candidates

    async def completions(self, pi: PiSession, typed: str) -> list[dict[str, str]]:
        """What pi offers while the user types the command's argument."""
        pairs = [(each, "") if isinstance(each, str) else each for each in await self._candidates(pi, typed)]
        start = typed.lstrip().lower()
        # While the list is open, Enter completes instead of sending.
        if any(value.lower() == start for value, _ in pairs):
            return []
        return [
            {"value": plain(value), "label": plain(value), "description": plain(description)}
            for value, description in pairs
            if value.lower().startswith(start)
        ]

    async def _candidates(self, pi: PiSession, typed: str) -> Candidates:
        if not callable(self.complete):
            return self.complete
        found = self.complete(pi, typed)
        if inspect.isawaitable(found):
            return await found
        return found


COMMANDS: dict[str, Command] = {}
SHORTCUTS: list[tuple[Callable[[Settings], Sequence[str]], Press]] = []


def command(name: str, description: str, complete: Complete | Candidates = ()) -> Callable[[Run], Run]:
    """Publish `async def run(pi, text)` as `/name`. A PitapError that it raises is shown to the user."""

    def publish(run: Run) -> Run:
        COMMANDS[name] = Command(description, run, complete)
        return run

    return publish


def shortcut(keys: str | Callable[[Settings], Sequence[str]]) -> Callable[[Press], Press]:
    """Run `async def press(pi)` on a key, or on the keys that the settings name."""

    def keys_in(settings: Settings) -> Sequence[str]:
        if isinstance(keys, str):
            return [keys]
        return keys(settings)

    def publish(press: Press) -> Press:
        SHORTCUTS.append((keys_in, press))
        return press

    return publish


def switch(word: str, is_on: bool, usage: str) -> bool:
    """The state that `on`, `off`, `toggle` or nothing asks for."""
    states = {"on": True, "off": False, "toggle": not is_on, "": not is_on}
    if word.lower() not in states:
        raise UsageError(f"Usage: {usage}")
    return states[word.lower()]


class Shortcuts:
    """Keeps one session's captured keys in step with the settings."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._presses: dict[str, Press] = {}
        self._release: Callable[[], None] = lambda: None
        pi.listen(pi.hub.hooks.settings_changed, self._update)
        self._update()

    def _update(self) -> None:
        pi = self._pi
        settings = pi.settings
        presses = {key: press for keys, press in SHORTCUTS for key in keys(settings)}
        if presses != self._presses:
            self._presses = presses
            self._release()
            self._release = pi.capture(list(presses), lambda key: pi.spawn(_press(presses[key], pi)))


async def _press(press: Press, pi: PiSession) -> None:
    await press(pi)
