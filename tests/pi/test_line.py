import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from pitap.pi.line import Pen, Piece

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


texts = st.text("ab 語⚡\n\t\x1b\x07[", max_size=30)
pieces = st.builds(Piece, st.lists(texts, max_size=3), weight=st.integers(0, 3))


@given(st.lists(pieces, max_size=5), pieces, st.integers(0, 80))
def test_any_text_fits_on_one_line_and_stays_text(left, right, width):
    for draw in (lambda pen: pen.line(left, width), lambda pen: pen.spread(left, right, width)):
        line = draw(PLAIN)
        assert cell_len(line) <= width
        assert line.isprintable()
        assert re.sub(r"\x1b\[[\d;]+m", "", draw(Pen())) == line
