import pytest

from pitap.features.pets.layout import Frame, Layout
from pitap.settings.pets import PetSettings


def lines(placement, width, text, *, image="", size=8):
    layout = Layout.of(PetSettings(placement=placement, size=size), width)
    rows = [(" " if image else "#") * layout.pet_columns] * 2
    return layout.lines(Frame(layout.pet_columns, rows, image), text, "小石", color=False)


@pytest.mark.parametrize(
    ("placement", "width", "expected"),
    [
        ("inline-right", 40, ["\x1b[2m速い\x1b[0m" + " " * 28 + "########", " " * 32 + "########"]),
        ("inline-left", 40, ["########  \x1b[2m速い\x1b[0m", "########"]),
        ("badge", 38, ["\x1b[2m速い\x1b[0m" + " " * 28 + "######", " " * 32 + "######"]),
        ("stacked", 40, ["########", "########", "\x1b[2m速い\x1b[0m"]),
        ("habitat", 12, ["── 小石 ────", "########", "########", "\x1b[2m速い\x1b[0m"]),
        ("habitat", 5, ["── 小", "#####", "#####", "\x1b[2m速い\x1b[0m"]),
    ],
)
def test_placements(placement, width, expected):
    assert lines(placement, width, ["\x1b[2m速い\x1b[0m"]) == expected


@pytest.mark.parametrize(("placement", "width"), [("inline-right", 39), ("inline-left", 39), ("badge", 37)])
def test_a_narrow_terminal_stacks_at_full_size(placement, width):
    assert lines(placement, width, ["text"]) == ["########", "########", "text"]
    assert Layout.of(PetSettings(placement=placement, size=8), width).text_width == width


def test_an_image_is_drawn_last_on_its_last_row_even_when_the_text_is_taller():
    assert lines("inline-right", 40, ["a", "b", "c"], image="<>") == ["a", "b\x1b[33G<>", "c"]
    assert lines("inline-left", 40, ["a", "b"], image="<>") == [" " * 10 + "a", " " * 10 + "b\x1b[1G<>"]
