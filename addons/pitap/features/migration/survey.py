"""What an import of the extensions' settings would do, for the command and for `status`."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pitap.app.action import Call
from pitap.features.migration.extensions import Loaded, loaded_among, settings_files, still_loaded
from pitap.features.migration.plan import Item, plan
from pitap.pi.session import PiSessions
from pitap.settings.layers import entries


@dataclass
class Survey:
    """The extensions' settings with a verdict on each, and the extensions that pi still loads."""

    items: list[Item]
    # Files that could not be read.
    problems: list[str]
    still_loaded: list[Loaded]

    @property
    def taken(self) -> list[Item]:
        return [item for item in self.items if item.verdict == "take"]


async def survey(call: Call, agent_dir: Path) -> Survey:
    layered = call.hub.settings.layered(call.folder)
    files = [file for pi in call.hub.service(PiSessions) for file in pi.start.extensions]
    running = {loaded.extension: loaded for loaded in loaded_among(files)}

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
