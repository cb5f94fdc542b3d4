"""Decodes, converts and saves what the service sent. It is paid for, so no failure here may lose it."""

import base64
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pitap.app.tools import pictures
from pitap.app.tools.pictures import Picture
from pitap.backend.errors import BadAnswer
from pitap.features.image import endpoint
from pitap.features.image.destination import SUFFIXES, Destination
from pitap.util.errors import PitapError, UsageError
from pitap.util.files import private_folder, write_atomically

# Bounds on the copy that a model is shown when the whole picture is on disk.
_SHOWN_EDGE = 2048
_SHOWN_BYTES = 3 * 2**20


@dataclass
class Delivered:
    """What the service made, and what became of it."""

    quality: str | None
    background: str | None
    revised_prompt: str | None
    usage: dict[str, Any]
    format: str
    path: str | None = None
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The picture is not where it was asked for.
    misplaced: bool = False


def deliver(body: bytes, target: Destination) -> Delivered:
    made = endpoint.read(body)
    done = Delivered(made.quality, made.background, made.revised_prompt, made.usage, target.format)
    first, *others = made.files
    for extra in others:
        done.notes.append(
            f"OpenAI sent a further image, which is {kept_at(rescue(extra, '.png', target.state))}."
        )
    try:
        image = pictures.decode(first, "What OpenAI sent")
    except UsageError as error:
        raise BadAnswer(f"{error} It is {kept_at(rescue(first, '.png', target.state))}.") from None
    # A PNG is saved byte for byte, which keeps its provenance data.
    data = first
    try:
        if (image.format or "").lower() != target.format:
            data = pictures.encode(image, target.format)
    except OSError, ValueError, MemoryError:
        kept = kept_at(rescue(first, ".png", target.state))
        raise PitapError(
            f"The image cannot be converted to {target.format}. The original is {kept}."
        ) from None
    path = target.path
    if path:
        try:
            _save(path, data, target)
        except OSError as error:
            path = rescue(data, SUFFIXES[target.format], target.state)
            done.misplaced = True
            done.notes.append(f"Cannot save {target.path}: {error.strerror}. The image is {kept_at(path)}.")
    if path:
        done.path = str(path)

    kind = target.format
    full_size = image.size
    if path and (max(full_size) > _SHOWN_EDGE or len(data) > _SHOWN_BYTES):
        image.thumbnail((_SHOWN_EDGE, _SHOWN_EDGE))
        kind = "webp" if image.has_transparency_data else "jpeg"
        data = pictures.encode(image, kind)
    done.pictures = [Picture(f"image/{kind}", *image.size, base64.b64encode(data), full_size)]
    return done


def _save(path: Path, data: bytes, target: Destination) -> None:
    # Minutes have passed since the path was checked.
    if Path(os.path.realpath(path)) != path:
        raise OSError(0, "a symbolic link has appeared on the way to it")
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o666 & ~target.umask
    if target.overwrite:
        write_atomically(path, data, mode=mode)
        return
    file = open(path, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    try:
        with file:
            file.write(data)
    except OSError:
        path.unlink()
        raise


def rescue(data: bytes, suffix: str, state: Path) -> Path | None:
    """Keep a picture that cannot go where it was meant to."""
    for folder in (lambda: private_folder(state / "rescued-images"), tempfile.gettempdir):
        with suppress(OSError):
            handle, name = tempfile.mkstemp(suffix, "image-", folder())
            with os.fdopen(handle, "wb") as file:
                file.write(data)
            return Path(name)
    return None


def kept_at(path: Path | None) -> str:
    return f"kept at {path}" if path else "not on disk, as no folder could be written"
