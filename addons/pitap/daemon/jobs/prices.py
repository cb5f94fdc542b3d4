"""Loads the price list in a thread before the first turn needs it. A turn that is earlier waits for it."""

import asyncio

from pitap.app.hub import Hub
from pitap.app.prices import lists


def start(hub: Hub) -> None:
    hub.spawn(asyncio.to_thread(lists.load), "prices")
