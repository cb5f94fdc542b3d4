"""Listing, choosing, waking and tucking the pet."""

import asyncio
from functools import partial
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.features.pets.files import check, installed
from pitap.features.pets.model import Pet, PetError, choose, label
from pitap.store.paths import codex_home
from pitap.util import worker
from pitap.util.render import table


@action
async def show(call: Call, *, home: Path | None = None) -> Reply:
    """Every pet, with the reason where one is not ready. `home` is the caller's CODEX_HOME."""
    folder = _folder(home)
    pets = await asyncio.to_thread(installed, folder)
    settings = call.settings.pets
    try:
        selected = choose(pets, settings.slug, folder)
    except PetError:
        selected = None

    def view() -> RenderableType:
        if not pets:
            return f"There are no pets in {folder}. A pet is a folder with pet.json and a sprite sheet."
        listing = table("Pet", "Name", "State", "Notes")
        for pet in pets:
            if pet.problem:
                state, notes = Text("broken", "red"), Text(pet.problem, "red")
            else:
                chosen = "awake" if settings.enabled else "selected"
                state = Text(chosen, "green") if pet is selected else Text("ready")
                parts = [Text(pet.description), *(Text(warning, "yellow") for warning in pet.warnings)]
                notes = Text("\n").join(filter(None, parts))
            listing.add_row(label(pet.slug), pet.name, state, notes)
        return listing

    return Reply([_facts(pet, pet is selected, settings.enabled) for pet in pets], view)


@action
async def wake(call: Call, *, name: str = "", home: Path | None = None) -> Reply:
    pet = await _drawable(call, name or call.settings.pets.slug, home)
    await _store(call, {"pets.enabled": True, "pets.slug": pet.slug})
    return Reply(_facts(pet, True, True), lambda: f"{pet.name} is awake.")


@action
async def select(call: Call, *, name: str, home: Path | None = None) -> Reply:
    pet = await _drawable(call, name, home)
    await _store(call, {"pets.slug": pet.slug})
    awake = call.settings.pets.enabled
    how = "" if awake else f" `{'/' if call.session else 'pitap '}pets wake` shows it."
    return Reply(_facts(pet, True, awake), lambda: f"{pet.name} is selected.{how}")


@action
async def tuck(call: Call) -> Reply:
    await _store(call, {"pets.enabled": False})
    return Reply({"awake": False}, lambda: "The pet is tucked away.")


def _folder(home: Path | None) -> Path:
    return (home or codex_home()) / "pets"


async def _drawable(call: Call, name: str, home: Path | None) -> Pet:
    folder = _folder(home)
    pet = choose(await asyncio.to_thread(installed, folder), name, folder)
    work = partial(check, pet)
    await asyncio.to_thread(lambda: worker.call(work) if call.hub.daemon else work())
    return pet


async def _store(call: Call, changes: dict[str, object]) -> None:
    """Write each value to the file that decides it here, or the command would seem to do nothing."""
    from_project = call.hub.settings.layered(call.folder).from_project
    for project in (None, call.folder):
        part = {name: value for name, value in changes.items() if (name in from_project) == bool(project)}
        if part:
            await call.hub.change_settings(part, project)


def _facts(pet: Pet, selected: bool, enabled: bool) -> dict[str, object]:
    return {
        "slug": label(pet.slug),
        "id": pet.id or None,
        "name": pet.name,
        "description": pet.description or None,
        "version": None if pet.problem else pet.version,
        "ready": not pet.problem,
        "problem": pet.problem,
        "warnings": pet.warnings,
        "selected": selected,
        "awake": selected and enabled,
    }
