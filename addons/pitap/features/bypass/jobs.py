"""Writes the `pi` script that the bridge puts on the PATH of pi's commands."""

import asyncio

from pitap.app.hub import Hub
from pitap.store import shim


def start(hub: Hub) -> None:
    if hub.daemon:
        hub.spawn(asyncio.to_thread(shim.write, hub.paths), "the pi script")
