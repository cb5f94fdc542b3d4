"""Coloured pieces of a footer line, and how they give way in a narrow terminal. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from pitap.util.text import one_line

Rgb = tuple[int, int, int]
# A colour, or the parameters of an SGR sequence. Those follow the terminal's own palette.
Ink = Rgb | str
DIM = "2"
BOLD = "1"
# Not from the palette, whose yellow and green fade on a light background.
RED = (0xE0, 0x3C, 0x3C)
GREEN = (0x1E, 0x8E, 0x3E)
YELLOW = (0xAF, 0x70, 0x00)
# The relative luminance that has the same contrast, about 4 to 1, with white and with a dark grey.
_LUMINANCE = 0.2
_LUMINANCE_WEIGHTS = (0.2126, 0.7152, 0.0722)
_GAMMA = 2.2
# What each of red, green and blue can be in the 6 x 6 x 6 cube of the 256-colour palette.
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_SEPARATOR = " · "


@dataclass(frozen=True)
class Piece:
    """One item of a footer line."""

    # The same thing in ever fewer words.
    forms: Sequence[str]
    ink: Ink = DIM
    # The piece with the lowest weight is shortened first, and dropped first.
    weight: int = 50


@dataclass(frozen=True)
class Pen:
    """Colours text as far as one terminal allows, and fits pieces into lines."""

    color: bool = True
    true_color: bool = True

    def paint(self, text: str, ink: Ink) -> str:
        if not self.color or not text:
            return text
        return f"\x1b[{self._sgr_parameters(ink)}m{text}\x1b[22;39m"

    def _sgr_parameters(self, ink: Ink) -> str:
        if isinstance(ink, str):
            return ink
        if self.true_color:
            return "38;2;{};{};{}".format(*ink)
        red, green, blue = map(_nearest_cube_level, ink)
        return f"38;5;{16 + 36 * red + 6 * green + blue}"

    def line(self, pieces: Sequence[Piece], width: int) -> str:
        """The pieces as one line of at most `width` cells."""
        return self._joined(_fit(pieces, width))

    def spread(self, left: Sequence[Piece], right: Piece, width: int) -> str:
        """One piece against the right edge, and the others in the room that it leaves."""
        fitted = _fit([*left, right], width)
        if len(fitted) < 2 or fitted[-1][1] is not right:
            return self._joined(fitted)
        gap = width - _width([text for text, _ in fitted]) + len(_SEPARATOR)
        return self._joined(fitted[:-1]) + " " * gap + self._joined(fitted[-1:])

    def _joined(self, fitted: Sequence[tuple[str, Piece]]) -> str:
        return self.paint(_SEPARATOR, DIM).join(self.paint(text, piece.ink) for text, piece in fitted)


def legible(color: Rgb) -> Rgb:
    """The same hue, at the brightness that can be read on both dark and light backgrounds."""
    linear = [(part / 255) ** _GAMMA for part in color]
    luminance = math.sumprod(linear, _LUMINANCE_WEIGHTS)
    scale = (_LUMINANCE / luminance) ** (1 / _GAMMA)
    red, green, blue = (min(255, round(part * scale)) for part in color)
    return red, green, blue


def _nearest_cube_level(part: int) -> int:
    return min(range(len(_CUBE_LEVELS)), key=lambda level: abs(_CUBE_LEVELS[level] - part))


def cut(text: str, width: int) -> str:
    """The text in at most `width` cells, with an ellipsis if it is longer."""
    if cell_len(text) <= width:
        return text
    if width <= 0:
        return ""
    return set_cell_size(text, width - 1) + "…"


def _fit(pieces: Sequence[Piece], width: int) -> list[tuple[str, Piece]]:
    """Choose the text of each piece so that all fit.

    Every piece is at its shortest before any is dropped. The last one left is cut.
    """
    shown: list[tuple[list[str], Piece]] = []
    for piece in pieces:
        forms = [form for form in map(one_line, piece.forms) if form]
        if forms:
            shown.append((forms, piece))
    while _width([forms[0] for forms, _ in shown]) > width:
        lightest_first = sorted(shown, key=lambda each: each[1].weight)
        can_shorten = [forms for forms, _ in lightest_first if len(forms) > 1]
        if can_shorten:
            can_shorten[0].pop(0)
        elif len(shown) > 1:
            shown.remove(lightest_first[0])
        else:
            return [(cut(forms[0], width), piece) for forms, piece in shown]
    return [(forms[0], piece) for forms, piece in shown]


def _width(texts: Sequence[str]) -> int:
    return cell_len(_SEPARATOR.join(texts))
