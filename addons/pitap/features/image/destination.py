"""Decides where a picture will go, and proves that it can, before anything is spent."""

import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pitap.app.tools import paths
from pitap.app.tools.context import Context
from pitap.settings.tools import ImageFormat
from pitap.util.errors import UsageError

if TYPE_CHECKING:
    from pitap.features.image.tool import Request

SUFFIXES = {"png": ".png", "jpeg": ".jpg", "webp": ".webp"}
_FORMATS: dict[str, ImageFormat] = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_LONGEST_NAME = 255


@dataclass(frozen=True)
class Destination:
    """Where and how a picture is saved."""

    # None when the picture is only returned.
    path: Path | None
    format: ImageFormat
    overwrite: bool
    # pitap's state folder, where it goes if `path` fails after all.
    state: Path
    # The caller's, which applies on top of this process's own.
    umask: int = 0
    # Its place in a workspace on another machine. Until it is there, it waits at `path`.
    remote: Path | None = None


def choose(request: Request, context: Context) -> Destination:
    """The destination that the request and the settings ask for. Blocks."""
    path = _path(request, context)
    kind = request.output_format or context.settings.image.format
    if path:
        kind = _format_of(path, request.output_format)
    if kind == "jpeg" and request.background == "transparent":
        raise UsageError("JPEG has no transparency. Use PNG or WebP for a transparent background.")
    if path is None:
        return Destination(None, kind, request.overwrite, context.paths.state)
    tools = context.caller.agent_tools
    if tools is None or tools.is_local or not path.is_relative_to(tools.folder):
        _check(path, request.overwrite, context.caller.is_user)
    return Destination(path, kind, request.overwrite, context.paths.state, paths.implied_umask(path))


def _path(request: Request, context: Context) -> Path | None:
    suffix = SUFFIXES[request.output_format or context.settings.image.format]
    generated_name = _stem(request.prompt) + suffix
    if not request.output_path:
        folder = _folder(request, context)
        return folder and folder / generated_name
    if request.save or request.save_dir:
        raise UsageError("Give either an output path or a save mode and folder, not both.")
    named = context.path(request.output_path)
    if named.is_dir() or request.output_path.endswith("/"):
        return named / generated_name
    if named.suffix:
        return named
    return context.path(request.output_path + suffix)


def _folder(request: Request, context: Context) -> Path | None:
    settings = context.settings.image
    project = context.caller.folder
    mode = request.save or settings.save
    if request.save_dir and not request.save:
        mode = "custom"
    if request.save_dir and mode != "custom":
        raise UsageError(f"A folder to save in goes with the save mode `custom`, not `{mode}`.")
    if mode == "none":
        return None
    if mode == "custom":
        if request.save_dir:
            return context.path(request.save_dir)
        own = context.caller.environ.get("PI_IMAGE_SAVE_DIR", "").strip() or settings.save_dir
        if own:
            return paths.resolve(project, own)
        raise UsageError("The save mode `custom` needs a folder: give one, or set PI_IMAGE_SAVE_DIR.")
    if mode == "global" or (project is None and not request.save):
        return paths.resolve(None, str(context.caller.identity.profile / "generated-images"))
    # Confined for the user too: a repository could make `.pi` a link to anywhere.
    return paths.confine(project, ".pi/generated-images")


def _format_of(file: Path, asked: ImageFormat | None) -> ImageFormat:
    kind = _FORMATS.get(file.suffix.lower())
    if kind is None:
        raise UsageError(f"Cannot save an image as {file.name}. End the name in .png, .jpg or .webp.")
    if asked not in (None, kind):
        raise UsageError(f"{file.name} is not a name for a {asked} file. Change the name or the format.")
    return kind


def _stem(prompt: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", prompt[:200].lower()))[:40].rstrip("-")
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{words or 'image'}-{os.urandom(3).hex()}"


def _check(path: Path, overwrite: bool, is_user: bool) -> None:
    if any(len(os.fsencode(part)) > _LONGEST_NAME for part in path.parts):
        raise UsageError(f"Cannot save to {path}: a name in it is too long.")
    if os.path.lexists(path) and not overwrite:
        raise UsageError(f"{path} exists. Choose another name{', or add --force' if is_user else ''}.")
    existing = next(parent for parent in path.parents if os.path.lexists(parent))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"Cannot save to {path}: {existing}: {error.strerror}.") from None
