import base64
import io
import random
import re

import pytest
from PIL import Image
from rich.text import Text

from pitap.util.terminal_images import Terminal, detect, draw, ending_here, half_blocks

RED, BLUE, CLEAR = (255, 0, 0, 255), (0, 0, 255, 255), (0, 255, 0, 0)


def picture(*rows):
    image = Image.new("RGBA", (len(rows[0]), len(rows)))
    image.putdata([pixel for row in rows for pixel in row])
    return image


@pytest.mark.parametrize(
    ("env", "protocol", "colours"),
    [
        ({}, None, "256"),
        ({"TERM_PROGRAM": "vscode", "COLORTERM": "truecolor"}, None, "true"),
        ({"KITTY_WINDOW_ID": "1"}, "kitty", "true"),
        ({"TERM": "xterm-ghostty"}, "kitty", "true"),
        ({"TERM_PROGRAM": "WezTerm"}, "kitty", "true"),
        ({"TERM_PROGRAM": "iTerm.app"}, "iterm2", "true"),
        ({"KITTY_WINDOW_ID": "1", "TMUX": "/tmp/s,1,0"}, None, "256"),
        ({"ITERM_SESSION_ID": "w0", "TERM": "screen-256color"}, None, "256"),
        ({"KITTY_WINDOW_ID": "1", "PI_IMAGE_PROTOCOL": "0"}, None, "256"),
        ({"TMUX": "x", "PI_IMAGE_PROTOCOL": "ITerm2"}, "iterm2", "true"),
        ({"COLORTERM": "truecolor", "NO_COLOR": "1"}, None, "none"),
    ],
)
def test_detection(env, protocol, colours):
    assert detect(env) == Terminal(protocol, colours)


def test_half_blocks_leave_clear_pixels_to_the_background():
    image = picture([RED, RED, CLEAR, CLEAR], [BLUE, CLEAR, BLUE, CLEAR])
    assert half_blocks(image, 4, 1, "true") == [
        "\x1b[0;38;2;255;0;0;48;2;0;0;255m▀\x1b[0;38;2;255;0;0m▀\x1b[0;38;2;0;0;255m▄\x1b[0m "
    ]
    assert half_blocks(image, 4, 1, "256")[0].startswith("\x1b[0;38;5;196;48;5;21m▀")
    assert half_blocks(image, 4, 1, "none") == ["▒▀▄ "]


def test_the_colour_of_clear_pixels_does_not_bleed_when_shrinking():
    assert half_blocks(picture([RED, RED, CLEAR], [RED, RED, CLEAR]), 1, 1, "true") == [
        "\x1b[0;38;2;255;0;0;48;2;255;0;0m▀\x1b[0m"
    ]


@pytest.mark.parametrize(
    ("size", "cells"),
    [((1000, 1000), (20, 10)), ((2000, 250), (40, 3)), ((1, 5000), (1, 10)), ((4, 4), (4, 2))],
)
def test_a_picture_fits_its_box_and_keeps_its_shape(size, cells):
    lines = draw(Image.new("P", size), Terminal(), 40, 10).split("\n")
    assert ({Text.from_ansi(line).cell_len for line in lines}, len(lines)) == ({cells[0]}, cells[1])


def test_kitty_pieces_carry_the_whole_picture():
    image = Image.frombytes("RGBA", (90, 108), random.Random(1).randbytes(90 * 108 * 4))
    line = ending_here(image, Terminal("kitty"), 10, 6, image_id=7)
    keys, pieces = zip(*re.findall(r"\x1b_G([^;]*);([^\x1b]*)\x1b\\", line), strict=True)
    assert keys == ("a=T,f=100,q=2,C=1,c=10,r=6,i=7,p=1,m=1", *["m=1"] * (len(keys) - 2), "m=0")
    assert max(map(len, pieces)) == 4096
    assert Image.open(io.BytesIO(base64.b64decode("".join(pieces)))).tobytes() == image.tobytes()
    assert line.startswith("\x1b[5A") and line.endswith("\x1b[5B")


def test_iterm2_reserves_its_rows_and_states_its_size():
    text = draw(Image.new("RGB", (90, 108), "red"), Terminal("iterm2"), 80, 24)
    size, data = re.fullmatch(
        r"\n{5}\x1b\[5A\x1b\]1337;File=inline=1;size=(\d+);width=10;height=6;preserveAspectRatio=0:(.*)\x07",
        text,
    ).groups()
    assert len(base64.b64decode(data)) == int(size)
