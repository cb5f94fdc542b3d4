"""What a Codex pet's manifest says: its names, and which cells of its sheet make each animation."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from pitap.util.errors import PitapError
from pitap.util.escapes import without_escapes
from pitap.util.text import one_line

MAX_CELLS = 256
_MAX_LABEL = 300
# One row of the sheet each, in this order: the milliseconds for which each frame shows.
_STANDARD_ANIMATIONS = {
    "idle": [280, 110, 110, 140, 140, 320],
    "running-right": [120] * 7 + [220],
    "running-left": [120] * 7 + [220],
    "waving": [140] * 3 + [280],
    "jumping": [140] * 4 + [280],
    "failed": [140] * 7 + [240],
    "waiting": [150] * 5 + [260],
    "running": [120] * 5 + [220],
    "review": [150] * 5 + [280],
}

_Positive = Annotated[int, msgspec.Meta(gt=0)]


class PetError(PitapError):
    """A pet cannot be found or drawn."""


class Grid(msgspec.Struct, frozen=True):
    """A sheet's cells: the size of one in pixels, and how many there are."""

    width: _Positive
    height: _Positive
    columns: _Positive
    rows: _Positive

    @property
    def size(self) -> tuple[int, int]:
        return self.width * self.columns, self.height * self.rows

    def box(self, cell: int) -> tuple[int, int, int, int]:
        row, column = divmod(cell, self.columns)
        return column * self.width, row * self.height, (column + 1) * self.width, (row + 1) * self.height


# Version 2 adds two rows of still poses, which a terminal has no use for.
VERSIONS = {1: Grid(192, 208, 8, 9), 2: Grid(192, 208, 8, 11)}


@dataclass(frozen=True)
class Animation:
    """The cells of one animation, and how long each shows."""

    cells: Sequence[int]
    milliseconds: Sequence[int]
    # The animation that follows one run; None for one that loops.
    then: str | None = None


class _DeclaredAnimation(msgspec.Struct):
    """An animation as a manifest declares it."""

    frames: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]
    fps: Annotated[float, msgspec.Meta(ge=0.001, le=60)] = 8
    loop: bool = True
    fallback: str = "idle"


@dataclass
class Pet:
    """A pet's folder. One with a `problem` is listed but cannot be drawn."""

    slug: str
    name: str
    id: str = ""
    description: str = ""
    sheet: Path | None = None
    grid: Grid = VERSIONS[1]
    animations: dict[str, Animation] = field(default_factory=dict)
    problem: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def version(self) -> int | None:
        """The version of the sheet's format. None for a grid of the pet's own."""
        return next((version for version, grid in VERSIONS.items() if grid == self.grid), None)


def label(value: object) -> str:
    """A stranger's text as one short, harmless line. Anything but a string is empty."""
    if not isinstance(value, str):
        return ""
    text = without_escapes(value)
    return one_line(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))[:_MAX_LABEL]


def from_manifest(slug: str, manifest: dict[str, Any]) -> Pet:
    """A pet with its manifest's names, and no sheet yet."""
    names = (label(manifest.get(key)) for key in ("displayName", "name", "id"))
    name = next(filter(None, names), label(slug))
    return Pet(slug, name, label(manifest.get("id")), label(manifest.get("description")))


def fit_to_sheet(pet: Pet, manifest: dict[str, Any], size: tuple[int, int]) -> None:
    """Give `pet` its grid and animations. The sheet's `size` outranks the declared version."""
    own = _optional(pet, "frame", manifest.get("frame"), Grid)
    if own and own.columns * own.rows > MAX_CELLS:
        raise PetError(f"frame: {own.columns} x {own.rows} is more than {MAX_CELLS} cells")
    grids = [own] if own else list(VERSIONS.values())
    grid = next((grid for grid in grids if grid.size == size), None)
    if grid is None:
        expected = " or ".join("{} x {}".format(*grid.size) for grid in grids)
        raise PetError(f"the sheet is {size[0]} x {size[1]}; expected {expected}")
    pet.grid = grid
    if not own and manifest.get("spriteVersionNumber") not in (None, pet.version):
        pet.warnings.append(f"spriteVersionNumber is wrong: the sheet is version {pet.version}")

    pet.animations = {
        state: Animation(range(row * grid.columns, row * grid.columns + len(times)), times)
        for row, (state, times) in enumerate(_STANDARD_ANIMATIONS.items())
        if row < grid.rows and len(times) <= grid.columns
    }
    _add_declared(pet, _optional(pet, "animations", manifest.get("animations"), dict) or {})
    if "idle" not in pet.animations:
        raise PetError("the grid is too small for the usual idle animation, and `animations` gives none")


def _add_declared(pet: Pet, entries: dict[str, Any]) -> None:
    for name, entry in entries.items():
        declared = _optional(pet, f"animations.{name}", entry, _DeclaredAnimation)
        if declared is None:
            continue
        if max(declared.frames) >= pet.grid.columns * pet.grid.rows:
            pet.warnings.append(label(f"animations.{name} is ignored: a frame is outside the grid"))
        elif declared.fallback not in entries and declared.fallback not in _STANDARD_ANIMATIONS:
            pet.warnings.append(label(f"animations.{name} is ignored: its fallback does not exist"))
        else:
            times = [round(1000 / declared.fps)] * len(declared.frames)
            then = None if declared.loop else declared.fallback
            pet.animations[name] = Animation(declared.frames, times, then)


def _optional[T](pet: Pet, name: str, value: object, shape: type[T]) -> T | None:
    """A manifest's optional value as `shape`. One that does not fit is ignored, with a warning."""
    if value is None:
        return None
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        pet.warnings.append(label(f"{name} is ignored: {error}"))
        return None


def choose(pets: Sequence[Pet], wanted: str, folder: Path) -> Pet:
    """The ready pet that `wanted` names, or the first ready one if it is empty."""
    if not pets:
        raise PetError(f"There are no pets in {folder}. A pet is a folder with pet.json and a sprite sheet.")
    if not wanted.strip():
        for pet in pets:
            if not pet.problem:
                return pet
        raise PetError("No pet is ready. `pitap pets list` says what is wrong with each.")
    found = _matches(pets, wanted)
    if not found:
        raise PetError(f"No pet is called {label(wanted)!r}. `pitap pets list` shows them all.")
    if len(found) > 1:
        raise PetError(
            f"{label(wanted)!r} could be {' or '.join(label(pet.slug) for pet in found)}. Say which."
        )
    if found[0].problem:
        raise PetError(f"{found[0].name} is not ready: {found[0].problem}.")
    return found[0]


def _matches(pets: Sequence[Pet], wanted: str) -> list[Pet]:
    """The pets that `wanted` names, by the strictest comparison that finds any."""
    exact = [pet for pet in pets if pet.slug == wanted]
    if exact:
        return exact
    for key in ("slug", "id", "name"):
        found = [pet for pet in pets if _folded(getattr(pet, key)) == _folded(wanted)]
        if found:
            return found
    bare = _bare(wanted)
    return [pet for pet in pets if bare and bare in map(_bare, (pet.slug, pet.id, pet.name))]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _bare(text: str) -> str:
    """The text in lower case, with only its letters and digits."""
    return "".join(letter for letter in _folded(text) if unicodedata.category(letter)[0] in "LNM")
