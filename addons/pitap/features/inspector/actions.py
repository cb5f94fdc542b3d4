"""What the page's process asks the daemon."""

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.store.tables.sessions import ListedSession


@action
async def running(call: Call) -> Reply[list[ListedSession]]:
    """The sessions that have not ended. The page reads the ledger itself, to spare the daemon."""
    found = session_list.running(call.hub)
    return Reply(found, lambda: f"{len(found)} running")
