"""Runs auto-redeem, whether or not a pi is open."""

import asyncio
from contextlib import suppress

from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.resets.automatic import AutoRedeemer

# A step with nothing due makes no call. This bounds how late it notices that the machine has woken.
STEP_SECONDS = 5


def start(hub: Hub) -> None:
    quota = hub.service(Quota)
    wake = asyncio.Event()

    def quota_changed(account: str) -> None:
        if (reading := quota.latest(account)) and reading.reached:
            wake.set()

    async def run() -> None:
        redeemer = AutoRedeemer(hub)
        while True:
            wake.clear()
            try:
                await redeemer.step()
            except Exception as error:
                hub.faults.report("auto-redeem", error)
            with suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), STEP_SECONDS)

    quota.changed.connect(quota_changed)
    hub.signals.settings_changed.connect(wake.set)
    hub.spawn(run(), "auto-redeem")
