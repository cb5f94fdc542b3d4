"""Gives a turn that a killed daemon was carrying its row, when the next daemon starts."""

import asyncio
from dataclasses import replace

from pitap.app.hub import Hub
from pitap.app.turns import Turns
from pitap.store.tables import unfinished
from pitap.wire.turn import DAEMON_KILLED, Exchange

# By then the request has gone out, so the write does not compete with it.
_DELAY = 0.1


def start(hub: Hub) -> None:
    # A stock mitmweb does not hold the daemon's lock, so what it finds may still be in flight.
    if not hub.daemon:
        return

    def note(exchange: Exchange) -> None:
        if exchange.turn.outcome:
            return
        row = replace(exchange.turn, outcome="cut", closed_by="proxy", error=DAEMON_KILLED)
        hub.service(Turns).price(replace(exchange, turn=row))
        hub.ledger.write(lambda db: unfinished.insert(db, row))

    def started(exchange: Exchange) -> None:
        asyncio.get_running_loop().call_later(_DELAY, note, exchange)

    hub.ledger.write(unfinished.finish_all)
    hub.hooks.turn_started.connect(started)
