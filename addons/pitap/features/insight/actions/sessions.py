"""What the reports need from the daemon. They read the ledger themselves."""

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.features.insight.observer import Observer
from pitap.store.tables.sessions import ListedSession


@action
async def running(call: Call) -> Reply[list[ListedSession]]:
    """The running sessions. It answers once every turn that has ended is in the ledger."""
    await call.hub.service(Observer).catch_up()
    await call.hub.ledger.settle()
    return Reply(session_list.running(call.hub), lambda: "")
