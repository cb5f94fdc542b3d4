"""`/pets`."""

import asyncio

from pitap.features.pets import actions
from pitap.features.pets.footer import home_of
from pitap.features.pets.model import Pet, PetError, label
from pitap.pi.command import Candidates, command
from pitap.pi.session import PiSession
from pitap.util.errors import UsageError

_VERBS = {
    "list": "List the pets, and say why any is broken",
    "wake": "Show the selected pet, or the one named",
    "tuck": "Hide the pet",
    "select": "Choose a pet without showing or hiding it",
    "help": "Explain these",
}


async def _complete(pi: PiSession, typed: str) -> Candidates:
    verb, space, _ = typed.lstrip().lower().partition(" ")
    if not space or verb not in ("wake", "select"):
        return list(_VERBS.items())
    return [(f"{verb} {label(pet.slug)}", pet.name) for pet in await _ready_pets(pi)]


async def _ready_pets(pi: PiSession) -> list[Pet]:
    store = await pi.hub.load("pitap.features.pets.files")
    try:
        installed = await asyncio.to_thread(store.installed, home_of(pi) / "pets")
    except PetError:
        # `/pets list` gives the reason.
        return []
    return [pet for pet in installed if not pet.problem]


@command("pets", "List, wake, tuck or select a Codex pet", _complete)
async def pets(pi: PiSession, text: str) -> None:
    verb, _, name = text.strip().partition(" ")
    verb = verb.lower()
    name = name.strip()
    home = home_of(pi)
    if verb == "wake":
        await pi.show_action(actions.wake, name=name, home=home)
    elif verb == "select" and name:
        await pi.show_action(actions.select, name=name, home=home)
    elif verb == "select" and pi.tui and (ready := await _ready_pets(pi)):
        chosen = await pi.select("Which pet?", [f"{pet.name} ({label(pet.slug)})" for pet in ready])
        if chosen is not None:
            await pi.show_action(actions.select, name=ready[chosen].slug, home=home)
    elif verb in ("list", "select"):
        await pi.show_action(actions.show, home=home)
    elif verb == "tuck":
        await pi.show_action(actions.tuck)
    elif verb in ("", "help"):
        lines = [f"/pets {each:<7} {meaning}" for each, meaning in _VERBS.items()]
        where = f"Pets live in {home / 'pets'}. /openai-settings has their placement, size and animations."
        pi.notify("\n".join([*lines, where]))
    else:
        raise UsageError("Write /pets list, /pets wake [NAME], /pets tuck or /pets select NAME.")
