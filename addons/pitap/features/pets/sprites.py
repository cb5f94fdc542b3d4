"""A pet's frames, ready for one terminal."""

import random
from pathlib import Path

from pitap.features.pets.files import cells, installed
from pitap.features.pets.layout import Frame
from pitap.features.pets.model import Pet, choose
from pitap.util.terminal_images import Terminal, ending_here, half_blocks

MAX_ROWS = 16


def load(folder: Path, name: str, terminal: Terminal, columns: int) -> tuple[Pet, dict[int, Frame]]:
    """The pet that `name` chooses, and every frame that its animations use, by cell number."""
    pet = choose(installed(folder), name, folder)
    return pet, _frames(pet, terminal, columns)


def _frames(pet: Pet, terminal: Terminal, columns: int) -> dict[int, Frame]:
    rows = min(MAX_ROWS, terminal.rows_for((pet.grid.width, pet.grid.height), columns))
    pictures = cells(pet).items()
    if terminal.protocol is None:
        return {
            cell: Frame(columns, half_blocks(image, columns, rows, terminal.colours))
            for cell, image in pictures
        }
    # All frames share an id, so each replaces the last and the terminal never holds more than one.
    image_id = random.randrange(1, 2**31)
    blank = [" " * columns] * rows
    return {
        cell: Frame(columns, blank, ending_here(image, terminal, columns, rows, image_id))
        for cell, image in pictures
    }
