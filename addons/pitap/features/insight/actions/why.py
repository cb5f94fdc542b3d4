"""`pitap why`."""

from typing import Annotated

from pydantic import Field

from pitap.app.action import Call, Reply, action
from pitap.features.insight import explanation
from pitap.features.insight.observer import Observer


@action
async def explain(call: Call, *, turn: Annotated[int, Field(ge=1, lt=2**63)] | None = None) -> Reply:
    """Explain a turn: by default the last one, which for a slash command is its session's."""
    session = call.session.id if call.session else None
    await call.hub.service(Observer).catch_up()
    found = await call.hub.ledger.read(lambda db: explanation.read(db, turn, session))
    return Reply(found, lambda: explanation.view(found))
