"""Where the pet goes, next to the footer's text."""

from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from pitap.core.escapes import without_escapes
from pitap.core.settings.pets import PetSettings, Placement

_GAP = 2
_BADGE_COLUMNS = 6
# The cells that the gap and the text need before a pet may stand beside them.
_ROOM_BESIDE = 32


@dataclass(frozen=True)
class Frame:
    """Rows of exactly `columns` cells. They are blank where an `image` is drawn over them."""

    columns: int
    rows: list[str]
    image: str = ""


@dataclass(frozen=True)
class Layout:
    placement: Placement
    pet_columns: int
    width: int

    @classmethod
    def of(cls, settings: PetSettings, width: int) -> Layout:
        columns = min(settings.size, _BADGE_COLUMNS) if settings.placement == "badge" else settings.size
        if settings.placement not in ("stacked", "habitat") and width >= columns + _ROOM_BESIDE:
            return cls(settings.placement, columns, width)
        placement: Placement = "habitat" if settings.placement == "habitat" else "stacked"
        return cls(placement, max(1, min(settings.size, width)), width)

    @property
    def text_width(self) -> int:
        above = self.placement in ("stacked", "habitat")
        return self.width if above else self.width - self.pet_columns - _GAP

    def lines(self, frame: Frame, text: list[str], name: str, color: bool) -> list[str]:
        """The footer. `text` must already fit `text_width`."""
        pairs = zip_longest(frame.rows, text)
        blank, gap, pet_at = " " * frame.columns, " " * _GAP, 0
        if self.placement == "inline-left":
            lines = [(row or blank) + gap + (line or "") for row, line in pairs]
        elif self.placement in ("inline-right", "badge"):
            pet_at = self.text_width + _GAP
            lines = [(line or "") + " " * (pet_at - _cells(line or "")) + (row or "") for row, line in pairs]
        else:
            lines = [*frame.rows, *text]
        lines = [line.rstrip(" ") for line in lines]
        if frame.image:
            # Last in its last row: some terminals erase a picture where anything is written after it.
            lines[len(frame.rows) - 1] += f"\x1b[{pet_at + 1}G{frame.image}"
        if self.placement == "habitat":
            title = f"── {name} "
            rule = set_cell_size(title + "─" * (self.width - cell_len(title)), self.width)
            lines.insert(0, f"\x1b[2m{rule}\x1b[22m" if color else rule)
        return lines


def _cells(line: str) -> int:
    return cell_len(without_escapes(line))
