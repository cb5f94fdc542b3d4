"""What an import of the extensions' settings would do, for the command and for `status`."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pitap.app.action import Call
from pitap.app.hub import Hub
from pitap.core.importing.plan import Item, plan
from pitap.core.settings.layers import entries
from pitap.store.extensions import Loaded, settings_files, still_loaded


@dataclass
class Survey:
    items: list[Item]
    # Files that could not be read.
    problems: list[str]
    still_loaded: list[Loaded]

    @property
    def taken(self) -> list[Item]:
        return [item for item in self.items if item.verdict == "take"]


class Clashes:
    """`hub.service(Clashes)`: the extensions that the running pis have loaded beside pitap."""

    def __init__(self, hub: Hub) -> None:
        self.by_pi: dict[object, list[Loaded]] = {}


async def survey(call: Call, agent_dir: Path) -> Survey:
    layered = call.hub.settings.layered(call.folder)
    running = {it.extension: it for loaded in call.hub.service(Clashes).by_pi.values() for it in loaded}

    def look() -> Survey:
        found, problems = settings_files(agent_dir, call.folder)
        project = {
            each.name: each.value for each in entries(layered.settings) if each.name in layered.from_project
        }
        # pi's settings give the more exact remedy.
        listed = still_loaded(agent_dir, call.folder)
        unlisted = [it for name, it in running.items() if all(name != other.extension for other in listed)]
        return Survey(plan(found, layered.own, project), problems, listed + unlisted)

    return await asyncio.to_thread(look)
