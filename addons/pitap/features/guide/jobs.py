"""Welcomes the first pi in a terminal."""

import asyncio
from contextlib import suppress

from pitap.app.hub import Hub
from pitap.features.guide.welcome import welcome
from pitap.pi.session import PiSession


def start(hub: Hub) -> None:
    def attached(pi: PiSession) -> None:
        if pi.tui and pi.start.reason == "startup":
            pi.spawn(_welcome_once(pi))

    hub.hooks.pi_attached.connect(attached)


async def _welcome_once(pi: PiSession) -> None:
    # The marker exists already, or cannot be written, in which case every start would be the first.
    with suppress(OSError):
        await asyncio.to_thread((pi.hub.paths.state / "welcomed").touch, exist_ok=False)
        pi.notify(await welcome(pi))
