"""The sessions in the ledger: their names and origins, and what their turns add up to."""

import heapq
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec

from pitap.store.tables.imported import SOURCES
from pitap.util.session_names import pick, short_id

MIGRATION_SET = "sessions"
# Only a session with a name or an origin has a row.
MIGRATIONS = {
    "create_sessions": """
        CREATE TABLE sessions (
            id TEXT NOT NULL UNIQUE, noted_at REAL NOT NULL, name TEXT, parent TEXT, forked_from TEXT
        );
    """,
}
PRUNE = [
    """DELETE FROM sessions WHERE noted_at < :before
        AND NOT EXISTS (SELECT 1 FROM turns WHERE session = sessions.id)
        AND NOT EXISTS (SELECT 1 FROM imported_turns WHERE session = sessions.id)"""
]

type State = Literal["working", "idle", "ended"]


class Particulars(msgspec.Struct, frozen=True):
    """What is stored of a session beside its turns."""

    name: str | None = None
    # The session that started it as a sub-agent.
    parent: str | None = None
    forked_from: str | None = None


class ListedSession(msgspec.Struct, kw_only=True):
    """A session in a list. None means unknown."""

    id: str
    short_id: str
    name: str | None = None
    # Known only while the session runs. It is never stored.
    first_prompt: str | None = None
    client: str | None = None
    state: State = "ended"
    parent: str | None = None
    forked_from: str | None = None
    folder: str | None = None
    # The repository that holds the folder.
    project: str | None = None
    model: str | None = None
    started_at: float | None = None
    last_seen: float = 0.0
    turns: int = 0
    imported_turns: int = 0
    compactions: int = 0
    cost_usd: float | None = None
    cost_is_equivalent: bool = False
    cost_is_estimate: bool = False
    # The input and output of the conversation's last turn.
    context_tokens: int | None = None
    # Estimated points of a quota window, where the caller has worked them out.
    quota_percent: float | None = None

    @property
    def title(self) -> str | None:
        return self.name or self.first_prompt


def store(db: sqlite3.Connection, session_id: str, particulars: Particulars, now: float) -> None:
    """Record a session's name. An origin that is known stays so."""
    db.execute(
        """INSERT INTO sessions VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
            noted_at = excluded.noted_at, name = coalesce(excluded.name, name),
            parent = coalesce(excluded.parent, parent),
            forked_from = coalesce(excluded.forked_from, forked_from)""",
        (session_id, now, particulars.name, particulars.parent, particulars.forked_from),
    )


def particulars_of(db: sqlite3.Connection, session_id: str | None) -> Particulars:
    row = db.execute("SELECT name, parent, forked_from FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return Particulars(*row or ())


def find(db: sqlite3.Connection, wanted: str, running: Mapping[str, str | None] | None = None) -> str:
    """The id of the session with this name or part of an id. `running` adds the daemon's own names."""
    names: dict[str, str | None] = {}
    for table in ("turns", "imported_turns"):
        ids = db.execute(f"SELECT DISTINCT session FROM {table} WHERE session IS NOT NULL")
        names.update((session_id, None) for (session_id,) in ids)
    names.update(db.execute("SELECT id, name FROM sessions"))
    for session_id, title in (running or {}).items():
        names[session_id] = title or names.get(session_id)
    return pick(wanted, names)


def latest_first(
    db: sqlite3.Connection, condition: str = "1", parameters: Mapping[str, object] | None = None
) -> Iterator[str]:
    """The ids of the sessions with a turn that meets an SQL condition, the last to have had one first."""
    query = "SELECT started_at, session FROM {} WHERE +session IS NOT NULL AND {} ORDER BY started_at DESC"
    streams = [db.execute(query.format(source, condition), parameters or {}) for source in SOURCES]
    seen = set()
    for _, session_id in heapq.merge(*streams, key=lambda row: -row[0]):
        if session_id not in seen:
            seen.add(session_id)
            yield session_id


_TURNS = " UNION ALL ".join(
    f"""SELECT started_at, duration_ms, kind, client, project, model, imported, is_compaction, input_tokens,
        output_tokens, cost_usd, cost_is_equivalent, cost_is_estimate FROM {source} WHERE session = :id"""
    for source in SOURCES
)
_TOTALS = f"""
    SELECT min(started_at) AS started_at,
        coalesce(max(started_at + coalesce(duration_ms, 0) / 1000), 0) AS last_seen,
        count(*) FILTER (WHERE kind = 'turn') AS turns,
        count(*) FILTER (WHERE kind = 'turn' AND imported) AS imported_turns,
        count(*) FILTER (WHERE is_compaction) AS compactions, round(sum(cost_usd), 10) AS cost_usd,
        total(cost_is_equivalent) > 0 AS cost_is_equivalent, total(cost_is_estimate) > 0 AS cost_is_estimate
    FROM ({_TURNS})
"""
# A turn of the conversation itself says most; failing that, any row will do.
_LAST = f"""
    SELECT client, project AS folder, model, input_tokens + output_tokens AS context_tokens FROM ({_TURNS})
    ORDER BY kind = 'turn' AND NOT is_compaction AND input_tokens IS NOT NULL DESC, started_at DESC LIMIT 1
"""


def summarise(db: sqlite3.Connection, session_id: str) -> ListedSession:
    """What the ledger knows of a session. `app.session_list` adds what only the daemon does."""
    fields = {"id": session_id, "short_id": short_id(session_id)}
    fields.update(msgspec.structs.asdict(particulars_of(db, session_id)))
    for query in (_TOTALS, _LAST):
        fields.update(db.execute(query, {"id": session_id}).fetchone() or {})
    return msgspec.convert(fields, ListedSession, strict=False)
