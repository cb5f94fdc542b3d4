"""Runs auto-redeem, whether or not a pi is open."""

import asyncio

from pitap.app.hub import Hub
from pitap.features.quota.service import Quota
from pitap.features.resets.automatic import AutoRedeemer

# A step with nothing due makes no call. This bounds how late it notices that the machine has woken.
STEP_SECONDS = 5
# The first call loads the HTTP client, which would slow the turn that waits for a new daemon.
_AFTER_CRASH_SECONDS = 3


def start(hub: Hub) -> None:
    if hub.follows_crash:
        asyncio.get_running_loop().call_later(_AFTER_CRASH_SECONDS, _begin, hub)
    else:
        _begin(hub)


def _begin(hub: Hub) -> None:
    quota = hub.service(Quota)
    wake = hub.every(STEP_SECONDS, AutoRedeemer(hub).step, "auto-redeem")

    def quota_changed(account: str) -> None:
        reading = quota.latest(account)
        if reading and reading.reached:
            wake()

    quota.changed.connect(quota_changed)
    hub.hooks.settings_changed.connect(wake)
