"""Gives each pi in a terminal its pet."""

from pitap.app.hub import Hub
from pitap.pi.attached import Attached, Bridges


def start(hub: Hub) -> None:
    async def adopt(pi: Attached) -> None:
        module = await hub.load("pitap.pi.pets.keeper")
        pi.part(module.FooterPet)

    hub.service(Bridges).attached.connect(lambda pi: pi.tui and pi.spawn(adopt(pi)))
