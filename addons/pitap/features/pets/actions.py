"""Listing, choosing, waking and tucking the pet."""

import asyncio
from functools import partial
from pathlib import Path

import msgspec
from rich.console import RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.pets.model import Pet, PetError, choose, label
from pitap.store.paths import codex_home
from pitap.util.render import table

# It brings Pillow, which a daemon with no pet does without.
_FILES = "pitap.features.pets.files"


class ListedPet(msgspec.Struct):
    """An installed pet, and whether it is the one that is shown."""

    slug: str
    id: str | None
    name: str
    description: str | None
    version: int | None
    ready: bool
    problem: str | None
    warnings: list[str]
    selected: bool
    awake: bool


class Tucked(msgspec.Struct):
    """No pet is shown."""

    awake: bool = False


@action
async def show(call: Call, *, home: Path | None = None) -> Reply[list[ListedPet]]:
    """Every pet, with the reason where one is not ready. `home` is the caller's CODEX_HOME."""
    folder = _folder(home)
    pets = await _installed(call, folder)
    settings = call.settings.pets
    try:
        selected = choose(pets, settings.slug, folder)
    except PetError:
        selected = None

    listed = [_listed(pet, selected=pet is selected, enabled=settings.enabled) for pet in pets]
    return Reply(listed, lambda: _view(listed, folder))


@action
async def wake(call: Call, *, name: str = "", home: Path | None = None) -> Reply[ListedPet]:
    pet = await _drawable(call, name or call.settings.pets.slug, home)
    await _store(call, {"pets.enabled": True, "pets.slug": pet.slug})
    return Reply(_listed(pet, selected=True, enabled=True), lambda: f"{pet.name} is awake.")


@action
async def select(call: Call, *, name: str, home: Path | None = None) -> Reply[ListedPet]:
    pet = await _drawable(call, name, home)
    await _store(call, {"pets.slug": pet.slug})
    awake = call.settings.pets.enabled
    text = f"{pet.name} is selected."
    if not awake:
        command = "/pets wake" if call.session else "pitap pets wake"
        text += f" `{command}` shows it."
    return Reply(_listed(pet, selected=True, enabled=awake), lambda: text)


@action
async def tuck(call: Call) -> Reply[Tucked]:
    await _store(call, {"pets.enabled": False})
    return Reply(Tucked(), lambda: "The pet is tucked away.")


def _folder(home: Path | None) -> Path:
    return (home or codex_home()) / "pets"


async def _drawable(call: Call, name: str, home: Path | None) -> Pet:
    folder = _folder(home)
    pet = choose(await _installed(call, folder), name, folder)
    files = await call.hub.load(_FILES)
    await call.hub.offload(partial(files.check, pet))
    return pet


async def _installed(call: Call, folder: Path) -> list[Pet]:
    files = await call.hub.load(_FILES)
    pets: list[Pet] = await asyncio.to_thread(files.installed, folder)
    return pets


async def _store(call: Call, changes: dict[str, object]) -> None:
    """Write each value to the file that decides it here, or the command would seem to do nothing."""
    from_project = call.hub.settings.layered(call.folder).from_project
    for project in (None, call.folder):
        part = {name: value for name, value in changes.items() if (name in from_project) == bool(project)}
        if part:
            await call.hub.change_settings(part, project)


def _listed(pet: Pet, *, selected: bool, enabled: bool) -> ListedPet:
    return ListedPet(
        slug=label(pet.slug),
        id=pet.id or None,
        name=pet.name,
        description=pet.description or None,
        version=None if pet.problem else pet.version,
        ready=not pet.problem,
        problem=pet.problem,
        warnings=pet.warnings,
        selected=selected,
        awake=selected and enabled,
    )


def _view(pets: list[ListedPet], folder: Path) -> RenderableType:
    if not pets:
        return f"There are no pets in {folder}. A pet is a folder with pet.json and a sprite sheet."
    listing = table("Pet", "Name", "State", "Notes")
    for pet in pets:
        listing.add_row(pet.slug, pet.name, _state(pet), _notes(pet))
    return listing


def _state(pet: ListedPet) -> Text:
    if pet.problem:
        return Text("broken", "red")
    if pet.awake:
        return Text("awake", "green")
    if pet.selected:
        return Text("selected", "green")
    return Text("ready")


def _notes(pet: ListedPet) -> Text:
    if pet.problem:
        return Text(pet.problem, "red")
    lines = [Text(warning, "yellow") for warning in pet.warnings]
    if pet.description:
        lines.insert(0, Text(pet.description))
    return Text("\n").join(lines)
