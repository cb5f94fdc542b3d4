"""Reads, checks and converts pictures. Call these through `Context.offload`."""

import base64
import io
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_FILE = 20 * 2**20
# In base64, with room for a prompt. From 64 MB on, the service drops pictures or reports a false refusal.
MAX_ENCODED = 63_500_000
MAX_PIXELS = 80_000_000
_ORIENTATION = 0x0112


@dataclass(frozen=True)
class Picture:
    """A picture as it is sent to a model."""

    mime_type: str
    width: int
    height: int
    base64: bytes = field(repr=False)
    # The size before it was shrunk to fit.
    full_size: tuple[int, int]


def read(source: Path | str, longest_edge: int | None = None) -> Picture:
    """A PNG, JPEG, WebP or GIF picture, from a file or from base64, in a form that OpenAI reads."""
    if isinstance(source, Path):
        return prepare(_contents(source), str(source), longest_edge)
    return prepare(_from_base64(source), "A recent image", longest_edge)


def data_urls(sources: Sequence[Path | str]) -> list[bytes]:
    """Files, and pictures that are in base64 already, within the limit for one request."""
    found = [read(source) for source in sources]
    total = sum(len(picture.base64) for picture in found)
    if total > MAX_ENCODED:
        raise UsageError(
            f"The images total {total * 0.75 / 1e6:.1f} MB, and one request can carry "
            f"{MAX_ENCODED * 0.75 / 1e6:.1f} MB. Use fewer or smaller ones."
        )
    return [f"data:{picture.mime_type};base64,".encode() + picture.base64 for picture in found]


def prepare(data: bytes, name: str, longest_edge: int | None = None) -> Picture:
    """The bytes go unchanged unless the picture is too large, a GIF, or stored on its side."""
    from PIL import ImageOps

    image = decode(data, name)
    # Cameras write JPEG with a second picture attached, which Pillow calls MPO.
    kind = {"MPO": "jpeg", "GIF": "png"}.get(image.format or "", (image.format or "").lower())
    changed = image.format == "GIF"
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
        changed = True
    full_size = image.size
    if longest_edge and max(image.size) > longest_edge:
        image = _true_colour(image)
        changed = True
        image.thumbnail((longest_edge, longest_edge))
    if changed:
        data = encode(image, kind)
    encoded = base64.b64encode(data)
    return Picture(f"image/{kind}", image.width, image.height, encoded, full_size)


def decode(data: bytes, name: str) -> Image:
    """Decodes every pixel of the first frame, so a truncated file fails here."""
    from PIL import Image, UnidentifiedImageError

    too_large = UsageError(f"{name} has more than {MAX_PIXELS:,} pixels. Scale it down.")
    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF"))
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        image.load()
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UsageError(f"{name} is not a PNG, JPEG, WebP or GIF image.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UsageError(f"{name} is a damaged image: {error}.") from None
    return image


def encode(image: Image, kind: str) -> bytes:
    """Encode as `png`, `jpeg` or `webp`. JPEG has no transparency, so it gets a white background."""
    from PIL import Image

    image = _true_colour(image)
    if kind == "jpeg" and image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=92, compress_level=3)
    return buffer.getvalue()


def _true_colour(image: Image) -> Image:
    if image.mode == "I;16":
        # A plain conversion would clip sixteen-bit grey to white.
        image = image.point(lambda value: value / 257)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _contents(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{path} is not a file.")
        if status.st_size > MAX_FILE:
            raise UsageError(
                f"{path} is {status.st_size / 2**20:.1f} MiB. The limit is {MAX_FILE >> 20} MiB."
            )
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise UsageError("A recent image is not in base64.") from None
