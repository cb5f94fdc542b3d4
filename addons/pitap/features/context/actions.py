"""Serves the kept sessions."""

import msgspec

from pitap.app.action import Call, Reply, action
from pitap.features.context.history import History
from pitap.features.context.records import Cursor, Update


@action
async def updates(call: Call, *, session: str, cursor: dict[str, str | int] | None = None) -> Reply[Update]:
    """What is new in a session since a `Cursor`. The session is given by its whole id."""
    update = await call.hub.service(History).update(session, msgspec.convert(cursor or {}, Cursor))
    return Reply(update, lambda: f"{len(update.requests)} requests, {len(update.items)} items")


@action
async def kept(call: Call, *, sessions: list[str]) -> Reply[list[str]]:
    """Those of these sessions whose texts can be shown."""
    found = await call.hub.service(History).kept(sessions)
    return Reply(found, lambda: "\n".join(found))
