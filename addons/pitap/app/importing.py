"""What an import of the extensions' settings would do, for the command and for `status`."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pitap.app.action import Call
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


async def survey(call: Call, agent_dir: Path) -> Survey:
    layered = call.hub.settings.layered(call.folder)

    def look() -> Survey:
        found, problems = settings_files(agent_dir, call.folder)
        project = {
            each.name: each.value for each in entries(layered.settings) if each.name in layered.from_project
        }
        return Survey(plan(found, layered.own, project), problems, still_loaded(agent_dir, call.folder))

    return await asyncio.to_thread(look)
