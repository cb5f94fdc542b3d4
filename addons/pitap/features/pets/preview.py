"""Plays a pet in the terminal that the command runs in."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import click

from pitap.cli.actions import terminal_width, wants_color
from pitap.features.pets.layout import Layout
from pitap.features.pets.model import Animation, label
from pitap.features.pets.sprites import load
from pitap.store.paths import Paths, codex_home
from pitap.store.settings import SettingsStore
from pitap.util.errors import UsageError
from pitap.util.terminal_images import detect


def play(name: str, state: str | None, size: int | None, loops: int) -> None:
    """Play a pet's animations, or only that of `state`. Without a terminal, print each one's first frame."""
    settings = SettingsStore(Paths.from_environment()).get(Path.cwd()).pets
    live = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    terminal = detect(os.environ)
    if not live:
        terminal = replace(terminal, protocol=None)
    if not wants_color():
        terminal = replace(terminal, colours="none")
    layout = Layout("stacked", min(size or settings.size, terminal_width()), terminal_width())
    pet, pictures = load(codex_home() / "pets", name or settings.slug, terminal, layout.pet_columns)
    states = [known for known in pet.animations if state is None or known.lower() == state.lower()]
    if not states:
        raise UsageError(
            f"{pet.name} has no animation {state!r}. It has {', '.join(map(label, pet.animations))}."
        )

    def lines(cell: int, playing: str) -> list[str]:
        return layout.lines(pictures[cell], [f"{pet.name}: {label(playing)}"], pet.name, color=False)

    if not live:
        click.echo("\n\n".join("\n".join(lines(pet.animations[each].cells[0], each)) for each in states))
        return
    _animate(
        (lines(cell, playing), milliseconds)
        for playing in states
        for cell, milliseconds in _frames(pet.animations[playing], loops)
    )


def _frames(animation: Animation, loops: int) -> Iterator[tuple[int, float]]:
    """Each cell of an animation with its milliseconds, `loops` times over."""
    for _ in range(loops):
        yield from zip(animation.cells, animation.milliseconds, strict=True)


def _animate(screens: Iterable[tuple[list[str], float]]) -> None:
    """Draw each screen over the one before, and leave it there for its milliseconds."""
    back = ""
    # The cursor is hidden, and wrapping is off so that a long name cannot upset the count of rows.
    click.echo("\x1b[?25l\x1b[?7l", nl=False)
    try:
        for screen, milliseconds in screens:
            click.echo(back + "\n".join(f"\r\x1b[2K{line}" for line in screen), nl=False)
            back = f"\x1b[{len(screen) - 1}A"
            time.sleep(milliseconds / 1000)
    finally:
        click.echo("\x1b[?7h\x1b[?25h")
