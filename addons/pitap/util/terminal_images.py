"""Pictures as terminal output: the kitty and iTerm2 protocols, and half blocks everywhere else."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import Literal

from PIL import Image
from rich.color import Color, ColorSystem

type Protocol = Literal["kitty", "iterm2"]
type Colours = Literal["true", "256", "none"]
type _Rgb = tuple[int, int, int]

_KITTY_PROGRAMS = {"kitty", "ghostty", "wezterm", "warpterminal", "herdr", "rex"}
_KITTY_VARIABLES = ("KITTY_WINDOW_ID", "GHOSTTY_RESOURCES_DIR", "WEZTERM_PANE", "WARP_SESSION_ID")
_KITTY_PIECE_BYTES = 4096
_SHADES = "░▒▓█"
_RESET = "\x1b[0m"


@dataclass(frozen=True)
class Terminal:
    """What a terminal can draw, and the size of one cell in pixels."""

    protocol: Protocol | None = None
    colours: Colours = "256"
    cell_width: int = 9
    cell_height: int = 18

    def rows_for(self, size: tuple[int, int], columns: int) -> int:
        """How many rows a picture of `size` pixels takes when it is `columns` cells wide."""
        return max(1, math.ceil(columns * self.cell_width * size[1] / (size[0] * self.cell_height)))


def detect(env: Mapping[str, str]) -> Terminal:
    """Judge a terminal by the variables that pi reads, so that both draw alike."""
    protocol = _protocol(env)
    if env.get("NO_COLOR"):
        return Terminal(protocol, "none")
    advertised = env.get("COLORTERM", "").lower() in ("truecolor", "24bit") or "WT_SESSION" in env
    if protocol or advertised:
        return Terminal(protocol, "true")
    return Terminal(protocol, "256")


def _protocol(env: Mapping[str, str]) -> Protocol | None:
    forced = env.get("PI_IMAGE_PROTOCOL", "").lower()
    term = env.get("TERM", "").lower()
    program = env.get("TERM_PROGRAM", "").lower()
    if forced == "kitty":
        return "kitty"
    if forced == "iterm2":
        return "iterm2"
    if forced in ("none", "0"):
        return None
    # A multiplexer inherits the outer terminal's variables but does not pass its images on.
    if env.get("TMUX") or env.get("ZELLIJ") or term.startswith(("tmux", "screen")):
        return None
    if program in _KITTY_PROGRAMS or "ghostty" in term or "kitty" in term:
        return "kitty"
    if any(env.get(name) for name in _KITTY_VARIABLES):
        return "kitty"
    if program == "iterm.app" or env.get("ITERM_SESSION_ID"):
        return "iterm2"
    return None


def draw(image: Image.Image, terminal: Terminal, max_columns: int, max_rows: int) -> str:
    """`image`, shrunk to fit, ready to print. The cursor ends on the picture's last row."""
    width, height = image.size
    columns_by_height = max_rows * terminal.cell_height * width // (height * terminal.cell_width)
    natural = math.ceil(width / terminal.cell_width) if terminal.protocol else width
    columns = max(1, min(max_columns, columns_by_height, natural))
    rows = min(max_rows, terminal.rows_for(image.size, columns))
    if terminal.protocol is None:
        return "\n".join(half_blocks(image, columns, rows, terminal.colours))
    return "\n" * (rows - 1) + ending_here(image, terminal, columns, rows)


def ending_here(image: Image.Image, terminal: Terminal, columns: int, rows: int, image_id: int = 0) -> str:
    """A kitty or iTerm2 picture whose last row is the cursor's row, where the cursor stays.

    Drawing upward, into rows that are already written, cannot scroll the screen, and nothing written later
    erases the picture. In kitty, a picture replaces the earlier one with the same non-zero `image_id`.
    """
    data = _png(image, (columns * terminal.cell_width, rows * terminal.cell_height))
    up = down = ""
    if rows > 1:
        up = f"\x1b[{rows - 1}A"
        down = f"\x1b[{rows - 1}B"
    if terminal.protocol == "kitty":
        return up + _kitty(data, columns, rows, image_id) + down
    keys = f"inline=1;size={len(data)};width={columns};height={rows};preserveAspectRatio=0"
    return f"{up}\x1b]1337;File={keys}:{base64.b64encode(data).decode()}\x07"


def _png(image: Image.Image, size: tuple[int, int]) -> bytes:
    # Twice the nominal size keeps a picture sharp on dense screens, whose cell size we may not know.
    sent = min(image.width, 2 * size[0]), min(image.height, 2 * size[1])
    buffer = io.BytesIO()
    image.convert("RGBA").resize(sent, Image.Resampling.BOX).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def _kitty(png: bytes, columns: int, rows: int, image_id: int) -> str:
    # q=2 stops the terminal's replies, which would arrive as typing. C=1 leaves the cursor alone.
    keys = f"a=T,f=100,q=2,C=1,c={columns},r={rows},"
    if image_id:
        keys += f"i={image_id},p=1,"
    data = base64.b64encode(png).decode()
    sequences = []
    for start in range(0, len(data), _KITTY_PIECE_BYTES):
        end = start + _KITTY_PIECE_BYTES
        more_follows = int(end < len(data))
        sequences.append(f"\x1b_G{keys}m={more_follows};{data[start:end]}\x1b\\")
        # Only the first piece describes the picture.
        keys = ""
    return "".join(sequences)


def half_blocks(image: Image.Image, columns: int, rows: int, colours: Colours) -> list[str]:
    """`rows` lines of exactly `columns` cells, two pixels to a cell. Clear pixels show the background."""
    raw = image.convert("RGBA").resize((columns, 2 * rows), Image.Resampling.BOX).tobytes()
    pixels = [_visible(*rgba) for rgba in batched(raw, 4, strict=True)]
    pixel_rows = batched(pixels, columns, strict=True)
    return [_line(upper, lower, colours) for upper, lower in batched(pixel_rows, 2, strict=True)]


def _visible(red: int, green: int, blue: int, alpha: int) -> _Rgb | None:
    if alpha < 128:
        return None
    return red, green, blue


def _line(upper: Sequence[_Rgb | None], lower: Sequence[_Rgb | None], colours: Colours) -> str:
    """Two rows of pixels as one line, which names a style only where it changes."""
    parts = []
    current = _RESET
    for top, bottom in zip(upper, lower, strict=True):
        style, glyph = _cell(top, bottom, colours)
        if style != current:
            parts.append(style)
            current = style
        parts.append(glyph)
    if current != _RESET:
        parts.append(_RESET)
    return "".join(parts)


def _cell(top: _Rgb | None, bottom: _Rgb | None, colours: Colours) -> tuple[str, str]:
    """The style and the glyph of one cell."""
    if top and bottom:
        if colours == "none":
            return _RESET, _SHADES[(sum(top) + sum(bottom)) * len(_SHADES) // (6 * 256)]
        return f"\x1b[0;38;{_colour_code(top, colours)};48;{_colour_code(bottom, colours)}m", "▀"
    visible = top or bottom
    if visible is None:
        return _RESET, " "
    glyph = "▀" if top else "▄"
    if colours == "none":
        return _RESET, glyph
    return f"\x1b[0;38;{_colour_code(visible, colours)}m", glyph


@lru_cache(maxsize=1024)
def _colour_code(rgb: _Rgb, colours: Colours) -> str:
    if colours == "true":
        return "2;{};{};{}".format(*rgb)
    return f"5;{Color.from_rgb(*rgb).downgrade(ColorSystem.EIGHT_BIT).number}"
