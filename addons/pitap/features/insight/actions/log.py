"""`pitap log`."""

from pitap.app.action import Call, Reply, action
from pitap.features.insight import turn_log


@action
async def show(call: Call, *, limit: int = 20, session: str | None = None) -> Reply:
    found = await call.hub.ledger.read(lambda db: turn_log.read(db, limit, session))
    return Reply(found, lambda: turn_log.view(found, session))
