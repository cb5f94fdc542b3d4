"""Stores each session's name and origin, so that it can be recognised after it has ended."""

import time
from weakref import WeakKeyDictionary

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.store.tables import sessions
from pitap.store.tables.sessions import Particulars


def start(hub: Hub) -> None:
    stored = WeakKeyDictionary[Session, Particulars]()

    def store(session: Session | None) -> None:
        if session is None:
            return
        parent = session.parent.id if session.parent else None
        particulars = Particulars(session.name, parent, session.forked_from)
        if particulars != stored.get(session, Particulars()):
            stored[session] = particulars
            hub.ledger.write(lambda db: sessions.store(db, session.id, particulars, time.time()))

    hub.hooks.session_changed.connect(store)
    hub.hooks.turn_ended.connect(lambda exchange: store(hub.sessions.get(exchange.turn.session)))
