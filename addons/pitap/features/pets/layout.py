"""Where the pet goes, next to the footer's text."""

from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from pitap.settings.pets import PetSettings, Placement
from pitap.util.escapes import without_escapes

_GAP = 2
_BADGE_COLUMNS = 6
# The cells that the gap and the text need before a pet may stand beside them.
_ROOM_BESIDE = 32
_ABOVE_TEXT = ("stacked", "habitat")


@dataclass(frozen=True)
class Frame:
    """One picture of a pet, as rows of exactly `columns` cells, which are blank under an `image`."""

    columns: int
    rows: list[str]
    image: str = ""


@dataclass(frozen=True)
class Layout:
    """How a pet and the footer's text share a terminal's width."""

    placement: Placement
    pet_columns: int
    width: int

    @classmethod
    def of(cls, settings: PetSettings, width: int) -> Layout:
        """The layout that the settings ask for, or `stacked` where the terminal is too narrow for it."""
        columns = settings.size
        if settings.placement == "badge":
            columns = min(columns, _BADGE_COLUMNS)
        if settings.placement not in _ABOVE_TEXT and width >= columns + _ROOM_BESIDE:
            return cls(settings.placement, columns, width)
        columns = max(1, min(settings.size, width))
        if settings.placement == "habitat":
            return cls("habitat", columns, width)
        return cls("stacked", columns, width)

    @property
    def text_width(self) -> int:
        if self.placement in _ABOVE_TEXT:
            return self.width
        return self.width - self.pet_columns - _GAP

    def lines(self, frame: Frame, text: list[str], name: str, color: bool) -> list[str]:
        """The footer. `text` must already fit `text_width`."""
        pairs = zip_longest(frame.rows, text)
        blank = " " * frame.columns
        gap = " " * _GAP
        pet_start = 0
        if self.placement == "inline-left":
            lines = [(row or blank) + gap + (line or "") for row, line in pairs]
        elif self.placement in ("inline-right", "badge"):
            pet_start = self.text_width + _GAP
            lines = [
                (line or "") + " " * (pet_start - _cells(line or "")) + (row or "") for row, line in pairs
            ]
        else:
            lines = [*frame.rows, *text]
        lines = [line.rstrip(" ") for line in lines]
        if frame.image:
            # Last in its last row: some terminals erase a picture where anything is written after it.
            lines[len(frame.rows) - 1] += f"\x1b[{pet_start + 1}G{frame.image}"
        if self.placement == "habitat":
            title = f"── {name} "
            rule = set_cell_size(title + "─" * (self.width - cell_len(title)), self.width)
            lines.insert(0, f"\x1b[2m{rule}\x1b[22m" if color else rule)
        return lines


def _cells(line: str) -> int:
    return cell_len(without_escapes(line))
