"""Checks that nothing on this machine keeps a reset credit from being redeemed."""

from pitap.app.hub import Hub
from pitap.app.resets import Resets
from pitap.cli.doctor.findings import Finding
from pitap.core.errors import PitapError
from pitap.core.identity import Identity


async def check_resets(hub: Hub) -> list[Finding]:
    try:
        resets = await hub.service(Resets).open_for(Identity.own())
    except PitapError:
        # The check of the logins reports this.
        return []
    # Raises if the records cannot be read.
    resets.records.read()
    problem = resets.guard.problem()
    if problem:
        return [Finding("fail", problem)]
    return [Finding("ok", "nothing blocks redeeming")]
