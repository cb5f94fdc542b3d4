import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from pitap.pi.line import GREEN, RED, YELLOW, Pen, Piece, legible
from pitap.pi.speed import color_of

PLAIN = Pen(color=False)
PIECES = [
    Piece(["Fast"], weight=9),
    Piece(["5h 65% 2h 0m", "5h 65%"], weight=5),
    Piece(["TTFT 1s"], weight=1),
]


@pytest.mark.parametrize(
    ("width", "line"),
    [
        (29, "Fast · 5h 65% 2h 0m · TTFT 1s"),
        (28, "Fast · 5h 65% · TTFT 1s"),
        (22, "Fast · 5h 65%"),
        (12, "Fast"),
        (3, "Fa…"),
    ],
)
def test_pieces_are_shortened_before_the_lightest_is_dropped(width, line):
    assert PLAIN.line(PIECES, width) == line


def test_a_terminal_without_true_colour_gets_the_nearest_of_256():
    assert Pen(true_color=False).paint("x", (255, 0, 0)).startswith("\x1b[38;5;196m")


def contrast(one, other):
    """WCAG's ratio."""

    def luminance(color):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (p / 255 for p in color)
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(luminance(one), luminance(other)) / min(luminance(one), luminance(other))


def test_every_colour_is_legible_on_dark_and_on_light():
    for color in [RED, GREEN, YELLOW, *(legible(color_of(rate)) for rate in range(0, 120, 3))]:
        assert contrast(color, (255, 255, 255)) > 3.7, color
        assert contrast(color, (0x1E, 0x1E, 0x1E)) > 3.7, color


texts = st.text("ab 語⚡\n\t\x1b\x07[", max_size=30)
pieces = st.builds(Piece, st.lists(texts, max_size=3), weight=st.integers(0, 3))


@given(st.lists(pieces, max_size=5), pieces, st.integers(0, 80))
def test_any_text_fits_on_one_line_and_stays_text(left, right, width):
    for draw in (lambda pen: pen.line(left, width), lambda pen: pen.spread(left, right, width)):
        line = draw(PLAIN)
        assert cell_len(line) <= width
        assert line.isprintable()
        assert re.sub(r"\x1b\[[\d;]+m", "", draw(Pen())) == line
