"""One session's pet. While it is tucked away there is no timer, and no image library is loaded."""

import asyncio
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pitap.features.pets.behaviour import Behaviour
from pitap.features.pets.layout import Frame, Layout
from pitap.features.pets.model import Pet
from pitap.pi.facts import Event
from pitap.pi.footer import Footer
from pitap.pi.session import PiSession
from pitap.store.paths import codex_home
from pitap.util import worker
from pitap.util.errors import PitapError

if TYPE_CHECKING:
    from pitap.util.terminal_images import Terminal


def home_of(pi: PiSession) -> Path:
    """pi's own CODEX_HOME, which need not be the daemon's."""
    named = pi.environment.get("CODEX_HOME", "").strip()
    if named:
        return pi.folder / Path(named).expanduser()
    if pi.environment.get("HOME"):
        return Path(pi.environment["HOME"], ".codex")
    return codex_home()


class FooterPet:
    """Loads the pet that the settings and the terminal call for, and is the footer's companion meanwhile."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._footer = pi.part(Footer)
        self._behaviour = Behaviour()
        self._settings = pi.settings.pets
        self._wanted: object = None
        self._loading: asyncio.Task[None] | None = None
        self._problem: str | None = None
        self._loaded: tuple[Pet, dict[int, Frame]] | None = None
        self._timer: asyncio.TimerHandle | None = None
        if pi.busy:
            self._behaviour.agent_started()
        pi.events.connect(self._take)
        pi.listen(pi.hub.hooks.settings_changed, self._settings_changed)
        pi.ended.connect(lambda: self._show(None))
        self._load_if_changed()

    def text_width(self, columns: int) -> int:
        return Layout.of(self._settings, columns).text_width

    def around(self, text_lines: list[str], columns: int) -> list[str]:
        """Draw the pet around the footer's text, and set the timer for its next frame."""
        assert self._loaded
        pet, frames = self._loaded
        cell, milliseconds = self._behaviour.frame(self._settings, pet.animations, _now_ms())
        self._stop_timer()
        self._timer = asyncio.get_running_loop().call_later(milliseconds / 1000, self._footer.redraw)
        layout = Layout.of(self._settings, columns)
        if frames[cell].columns != layout.pet_columns:
            # Frames of the new size are on their way.
            return text_lines
        return layout.lines(frames[cell], text_lines, pet.name, self._pi.color)

    def _take(self, event: Event) -> None:
        match event.type:
            case "agent_start":
                self._behaviour.agent_started()
            case "tool_execution_start":
                self._behaviour.tool_started(event.tool_call_id or "")
            case "tool_execution_end":
                self._behaviour.tool_ended(event.tool_call_id or "", event.is_error, _now_ms())
            case "agent_end":
                self._behaviour.agent_ended()
            case "resize":
                self._load_if_changed()

    def _settings_changed(self) -> None:
        self._settings = self._pi.settings.pets
        if self._problem:
            # The user may have mended the pet and woken it again.
            self._wanted = object()
        self._load_if_changed()

    def _load_if_changed(self) -> None:
        """Load, reload or hide the pet, if the settings or the terminal now call for another."""
        settings = self._settings
        terminal = self._pi.terminal
        columns = Layout.of(settings, terminal.columns).pet_columns
        looks = (terminal.images, terminal.true_color, terminal.cell, columns)
        wanted = (settings.slug, looks) if settings.enabled else None
        if wanted == self._wanted:
            return
        self._wanted = wanted
        if self._loading:
            self._loading.cancel()
        if wanted:
            self._loading = self._pi.spawn(self._load(settings.slug, columns))
        else:
            self._problem = None
            self._show(None)

    async def _load(self, slug: str, columns: int) -> None:
        await self._pi.hub.load("pitap.features.pets.sprites")
        from pitap.features.pets.sprites import load

        # Decoding a sheet holds the interpreter's lock, and so every stream, for too long.
        work = partial(load, home_of(self._pi) / "pets", slug, self._terminal(), columns)
        try:
            self._show(await asyncio.to_thread(worker.call, work))
            self._problem = None
        except PitapError as error:
            self._show(None)
            if str(error) != self._problem:
                self._pi.notify(f"The pet cannot be shown. {error}", "warning")
            self._problem = str(error)

    def _terminal(self) -> Terminal:
        from pitap.util.terminal_images import Terminal

        seen = self._pi.terminal
        width, height = (max(1, round(pixels)) for pixels in seen.cell)
        if not self._pi.color:
            return Terminal(seen.images, "none", width, height)
        return Terminal(seen.images, "true" if seen.true_color else "256", width, height)

    def _show(self, loaded: tuple[Pet, dict[int, Frame]] | None) -> None:
        self._stop_timer()
        self._loaded = loaded
        self._footer.companion = self if loaded else None
        self._footer.redraw()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def _now_ms() -> int:
    return round(time.monotonic() * 1000)
