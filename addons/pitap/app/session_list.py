"""Lists and finds sessions: those in the ledger, with what the daemon knows of the ones that run."""

import functools
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from pitap.store.tables import sessions
from pitap.store.tables.sessions import ListedSession
from pitap.util.repositories import repository_of
from pitap.util.session_names import short_id, short_ids

if TYPE_CHECKING:
    from pitap.app.action import Call
    from pitap.app.hub import Hub
    from pitap.app.session import Session

# What the daemon knows better than the ledger, if it knows it at all.
_LIVE_FIELDS = ("name", "first_prompt", "client", "state", "parent", "forked_from", "folder", "model")


async def find(hub: Hub, wanted: str) -> str:
    """The id of the session, running or ended, with this name or part of an id. Raises UsageError."""
    titles = hub.sessions.titles()
    return await hub.ledger.read(lambda db: sessions.find(db, wanted, titles))


async def chosen(call: Call, wanted: str | None) -> str | None:
    """The id of the session that was named, or else of the one that the call comes from."""
    if wanted:
        return await find(call.hub, wanted)
    return call.session.id if call.session else None


async def listing(hub: Hub, limit: int = 20) -> list[ListedSession]:
    """The running sessions, and the latest ended ones up to `limit` in all. The latest come first."""
    now_running = running(hub)
    return await hub.ledger.read(lambda db: read(db, now_running, sessions.latest_first(db), limit))


def running(hub: Hub) -> list[ListedSession]:
    """The sessions that have not ended, without the figures of the ledger."""
    return [_listed(session) for session in hub.sessions.running()]


def read(
    db: sqlite3.Connection, now_running: Sequence[ListedSession], others: Iterable[str], limit: int
) -> list[ListedSession]:
    """The running sessions with their figures, then those of `others`. A limit of 0 is all."""
    found = [_merged(live, sessions.summarise(db, live.id)) for live in now_running]
    running_ids = {live.id for live in now_running}
    ended = (session_id for session_id in others if session_id not in running_ids)
    room = max(0, limit - len(found)) if limit else None
    found += [sessions.summarise(db, session_id) for session_id in islice(ended, room)]
    shortened = short_ids(session.id for session in found)
    repository = functools.cache(repository_of)
    for session in found:
        session.short_id = shortened[session.id]
        if session.folder:
            session.project = repository(session.folder)
    return found


def marks(session: ListedSession) -> list[str]:
    """The words that set a session apart from a plain one of pi."""
    words = []
    if session.client == "codex":
        words.append("Codex CLI")
    elif session.client and session.client != "pi":
        words.append(session.client)
    if session.parent:
        words.append("sub-agent")
    if session.forked_from:
        words.append("fork")
    if session.compactions:
        words.append("compacted")
    if session.imported_turns:
        words.append("imported")
    return words


def _listed(session: Session) -> ListedSession:
    return ListedSession(
        id=session.id,
        short_id=short_id(session.id),
        name=session.name,
        first_prompt=session.first_prompt,
        client=session.client,
        state="working" if session.in_flight else "idle",
        parent=session.parent.id if session.parent else None,
        forked_from=session.forked_from,
        folder=str(session.project) if session.project else None,
        model=session.model,
        last_seen=session.last_seen,
    )


def _merged(live: ListedSession, stored: ListedSession) -> ListedSession:
    known = {name: getattr(live, name) for name in _LIVE_FIELDS if getattr(live, name)}
    return msgspec.structs.replace(stored, last_seen=max(live.last_seen, stored.last_seen), **known)
