"""The runs that are waiting for a limit to lift."""

import time

from pitap.app.action import Call, Section
from pitap.features.limit.waiting import Waiting


async def section(call: Call) -> Section:
    limits = call.hub.service(Waiting).limits
    now = time.time()
    waiting = [
        {"session": pi.id, "limit": limit.kind, "resets_at": limit.lifts_at, "gives_up_at": limit.gives_up_at}
        for pi, limit in limits.items()
    ]
    found = Section({"waiting": waiting}, order=46)
    if limits:
        lines = [f"{pi.folder.name}: {limit.describe(now)}" for pi, limit in limits.items()]
        found.rows.append(("Waiting", "\n".join(lines)))
    return found
