"""Gives each pi in a terminal its pet."""

from pitap.app.hub import Hub
from pitap.pi.attached import Attached, Bridges


def start(hub: Hub) -> None:
    async def adopt(pi: Attached) -> None:
        pi.part((await hub.load("pitap.pi.pets.keeper")).Keeper)

    hub.service(Bridges).attached.connect(lambda pi: pi.tui and pi.spawn(adopt(pi)))
