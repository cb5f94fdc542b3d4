"""Stops the daemon once pi has replaced or deleted the clone that it runs from.

pi tells a package of neither. After an update, the next request starts the new version.
"""

import asyncio
import sys
from pathlib import Path

from pitap.app.activity import Activity
from pitap.app.hub import Hub
from pitap.store import pi_package

_CHECK_SECONDS = 2


def start(hub: Hub) -> None:
    if hub.daemon and pi_package.is_managed_by_pi():
        hub.spawn(_stop_when_replaced(hub), "the pi package")


async def _stop_when_replaced(hub: Hub) -> None:
    installed_at = await asyncio.to_thread(_installed_at)
    while await asyncio.to_thread(_installed_at) == installed_at:
        await asyncio.sleep(_CHECK_SECONDS)
    await hub.service(Activity).stop_when_idle()


def _installed_at() -> float | None:
    """When the virtual environment was made. An update deletes it and makes another."""
    try:
        return Path(sys.prefix, "pyvenv.cfg").stat().st_mtime
    except OSError:
        return None
