"""The pets in Codex's folder. They are downloaded from strangers, so nothing about them is trusted."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image, UnidentifiedImageError

from pitap.features.pets.model import Pet, PetError, fit_to_sheet, from_manifest, label

MAX_MANIFEST_BYTES = 2**18
MAX_SHEET_BYTES = 2**26
MAX_PIXELS = 2**24


def installed(folder: Path) -> list[Pet]:
    """Every pet in `folder`, ready or not, in order of name."""
    try:
        homes = [home for home in folder.iterdir() if home.is_dir() and not home.is_symlink()]
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise PetError(f"Cannot read {folder}: {error.strerror}.") from None
    pets = [_examine(home) for home in homes if not home.name.startswith(".")]
    return sorted(pets, key=lambda pet: (pet.name.casefold(), pet.slug))


def cells(pet: Pet) -> dict[int, Image.Image]:
    """The pictures that a ready pet's animations use, by cell number."""
    assert pet.sheet
    try:
        with _open_sheet(pet.sheet) as image:
            sheet = image.convert("RGBA")
    except PetError as error:
        raise PetError(f"{pet.name} is not ready: {error}.") from None
    used = {cell for animation in pet.animations.values() for cell in animation.cells}
    return {cell: sheet.crop(pet.grid.box(cell)) for cell in used}


def check(pet: Pet) -> None:
    """Raise if the sheet is damaged further in than listing reads."""
    cells(pet)


def _examine(home: Path) -> Pet:
    """Read one pet's folder. Whatever is wrong with it becomes the pet's `problem`."""
    pet = from_manifest(home.name, {})
    try:
        manifest = _read_manifest(home / "pet.json")
        pet = from_manifest(home.name, manifest)
        pet.sheet = _sheet_path(home, manifest.get("spritesheetPath"))
        found = pet.sheet.stat()
        size, has_alpha = _measure(pet.sheet, found.st_size, found.st_mtime_ns)
        fit_to_sheet(pet, manifest, size)
        if not has_alpha:
            pet.warnings.append("the sheet has no transparency")
    except PetError as error:
        pet.problem = label(str(error))
    except OSError as error:
        pet.problem = label(f"{Path(error.filename or home).name}: {error.strerror}")
    return pet


def _read_manifest(path: Path) -> dict[str, Any]:
    _require_file(path, MAX_MANIFEST_BYTES)
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise PetError(f"pet.json is not valid JSON: {error}") from None
    return manifest if isinstance(manifest, dict) else {}


def _sheet_path(home: Path, declared: object) -> Path:
    """The path of the pet's sheet, which must be a plain file inside its folder."""
    name = "spritesheet.webp"
    if isinstance(declared, str) and declared.strip():
        name = declared.strip()
    path = home / name.replace("\\", "/")
    if not name.isprintable():
        raise PetError("spritesheetPath holds a control character")
    if not path.parent.resolve().is_relative_to(home.resolve()):
        raise PetError(f"the sheet {name} is outside the pet's folder")
    if path.is_symlink():
        raise PetError(f"the sheet {name} is a symbolic link")
    _require_file(path, MAX_SHEET_BYTES)
    return path


def _require_file(path: Path, limit: int) -> None:
    try:
        found = path.stat()
    except FileNotFoundError:
        raise PetError(f"{path.name} is missing") from None
    if not stat.S_ISREG(found.st_mode):
        raise PetError(f"{path.name} is not a regular file")
    if found.st_size > limit:
        raise PetError(f"{path.name} is larger than {limit // 1024:,} KiB")


@lru_cache(1024)
def _measure(path: Path, *stamp: int) -> tuple[tuple[int, int], bool]:
    """The sheet's size and whether it has transparency. Cached, as completions list the pets on every key."""
    with _open_sheet(path) as image:
        facts = image.size, image.has_transparency_data
        image.verify()
    return facts


@contextmanager
def _open_sheet(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=("WEBP", "PNG")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise PetError(f"the sheet is {image.width} x {image.height}, which is too large")
            yield image
    except UnidentifiedImageError:
        raise PetError(f"{path.name} is not a WebP or PNG image") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise PetError(f"{path.name} cannot be read: {getattr(error, 'strerror', None) or error}") from None
