"""Pets drawn in code."""

import functools
import io
import json

from PIL import Image, ImageDraw

# One pure colour for each row of the sheet, so that a screen shows which animation is playing.
COLOURS = {
    "idle": (0, 200, 0),
    "running-right": (200, 200, 0),
    "running-left": (0, 200, 200),
    "waving": (200, 0, 200),
    "jumping": (250, 120, 0),
    "failed": (200, 0, 0),
    "waiting": (120, 120, 120),
    "running": (0, 0, 200),
    "review": (120, 0, 250),
}


@functools.cache
def sheet(rows=9, kind="WEBP"):
    """A round creature on two feet, which step further apart in each frame."""
    image = Image.new("RGBA", (1536, 208 * rows))
    pen = ImageDraw.Draw(image)
    for row, colour in enumerate(COLOURS.values()):
        for column in range(8 if row < rows else 0):
            x, y = 192 * column, 208 * row
            pen.ellipse((x, y, x + 191, y + 175), fill=colour)
            for side, eye in ((-1, 38), (1, 116)):
                pen.rectangle((x + eye, y + 52, x + eye + 38, y + 86), fill="white")
                foot = x + 96 + side * (20 + 8 * column)
                pen.rectangle((foot - 19, y + 150, foot + 19, y + 207), fill=colour)
    buffer = io.BytesIO()
    image.save(buffer, kind, lossless=True, method=0, quality=0, compress_level=1)
    return buffer.getvalue()


def install(codex_home, slug="pebble", *, picture=None, **manifest):
    home = codex_home / "pets" / slug
    home.mkdir(parents=True)
    (home / "pet.json").write_text(json.dumps({"displayName": slug.title()} | manifest))
    (home / "spritesheet.webp").write_bytes(sheet() if picture is None else picture)
    return home
