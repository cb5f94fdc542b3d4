"""A pet's frames, ready for one terminal."""

import random
from dataclasses import dataclass

from pitap.core.pets import Pet
from pitap.core.terminal_images import Terminal, ending_here, half_blocks
from pitap.store.pets import cells

MAX_ROWS = 16


@dataclass(frozen=True)
class Frame:
    """Rows of exactly `columns` cells. They are blank where an `image` is drawn over them."""

    columns: int
    rows: list[str]
    image: str = ""


def frames(pet: Pet, terminal: Terminal, columns: int) -> dict[int, Frame]:
    """Every frame that the pet's animations use, by cell number. Slow: use a thread."""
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
