"""Whether a reset credit can be redeemed here, and whether their endpoint answers as expected."""

import time

from pitap.app.hub import Hub
from pitap.backend import account
from pitap.cli.doctor.findings import Checks, Finding
from pitap.cli.doctor.live import Document, probe
from pitap.features.resets.model import parse_listing
from pitap.features.resets.service import Resets
from pitap.util.errors import PitapError
from pitap.wire.identity import Identity


def live(hub: Hub) -> Checks:
    return {"reset credits": probe(hub, "codex", account.reset_credits, _understood)}


def _understood(answer: Document) -> bool:
    return "credits" in answer and bool(parse_listing(answer, time.time()))


def local(hub: Hub) -> Checks:
    return {"resets": _nothing_blocks(hub)}


async def _nothing_blocks(hub: Hub) -> list[Finding]:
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
