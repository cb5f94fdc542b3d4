"""Gives each pi in a terminal its pet."""

from pitap.app.hub import Hub
from pitap.pi.session import PiSession


def start(hub: Hub) -> None:
    async def adopt(pi: PiSession) -> None:
        module = await hub.load("pitap.features.pets.footer")
        pi.part(module.FooterPet)

    hub.hooks.pi_attached.connect(lambda pi: pi.tui and pi.spawn(adopt(pi)))
