"""Small charts in text."""

import math
from collections.abc import Sequence
from itertools import pairwise

from rich.text import Text

_BARS = "▁▂▃▄▅▆▇█"
_BLANK_BRAILLE = 0x2800
# The bit of each dot of a Braille cell, by row and column.
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def sparkline(values: Sequence[float], width: int) -> str:
    """The last values, on a scale from zero so that mere noise looks flat."""
    shown = values[-width:] if width > 0 else []
    top = max(shown, default=0) or 1
    return "".join(_BARS[round(value / top * (len(_BARS) - 1))] for value in shown)


class Canvas:
    """Lines of Braille dots. Both coordinates run from 0 to 1, from the bottom left."""

    def __init__(self, columns: int, rows: int) -> None:
        self._columns = columns
        self._rows = rows
        # The dots and the style of each cell that has any, by column and row.
        self._cells: dict[tuple[int, int], tuple[int, str]] = {}

    def line(self, points: Sequence[tuple[float, float]], style: str, *, dashed: bool = False) -> None:
        dots = [
            (_clamp(x) * (2 * self._columns - 1), (1 - _clamp(y)) * (4 * self._rows - 1)) for x, y in points
        ]
        for (x0, y0), (x1, y1) in pairwise(dots[:1] + dots):
            steps = max(1, math.ceil(max(abs(x1 - x0), abs(y1 - y0))))
            for step in range(0, steps + 1, 3 if dashed else 1):
                self._dot(round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps), style)

    def _dot(self, x: int, y: int, style: str) -> None:
        cell = x // 2, y // 4
        dots, _ = self._cells.get(cell, (0, ""))
        self._cells[cell] = dots | _DOTS[y % 4][x % 2], style

    def rows(self) -> list[Text]:
        """The drawing, from the top down."""
        return [self._row(y) for y in range(self._rows)]

    def _row(self, y: int) -> Text:
        row = Text()
        for x in range(self._columns):
            if (x, y) in self._cells:
                dots, style = self._cells[x, y]
                row.append(chr(_BLANK_BRAILLE + dots), style)
            else:
                row.append(" ")
        return row


def _clamp(fraction: float) -> float:
    return min(1.0, max(0.0, fraction))
