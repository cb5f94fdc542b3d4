"""What was noted of each turn for `pitap why`: positions and names, and no text of a request."""

import sqlite3
from typing import NamedTuple

import msgspec

from pitap.features.insight.evidence import Context, Evidence
from pitap.store.tables import turns
from pitap.wire.turn import Turn

MIGRATION_SET = "evidence"
MIGRATIONS = {
    "create_evidence": "CREATE TABLE evidence (turn_id INTEGER PRIMARY KEY, noted TEXT NOT NULL);",
    # Later misses are recorded as they happen, with their cause.
    "note_earlier_misses": """
        UPDATE turns SET miss_tokens = lost, miss_usd = round((
            min(lost, written) * json_extract(noted, '$.savings[0]')
            + (lost - min(lost, written)) * json_extract(noted, '$.savings[1]')) / 1e6, 10)
        FROM (
            SELECT turn_id, noted, coalesce(later.cache_write_tokens, 0) AS written,
                min(earlier.input_tokens, later.input_tokens) - later.cached_tokens AS lost
            FROM evidence JOIN turns AS later ON later.id = turn_id
            JOIN turns AS earlier ON earlier.id = json_extract(noted, '$.previous_id')
        ) WHERE id = turn_id AND lost >= 1024;
        UPDATE turns SET is_compaction = 1
        WHERE id IN (SELECT turn_id FROM evidence WHERE json_extract(noted, '$.aside'));
    """,
    "create_refusals": (
        "CREATE TABLE refusals (session TEXT PRIMARY KEY, at REAL NOT NULL, message TEXT NOT NULL);"
    ),
}
PRUNE = [
    """DELETE FROM evidence WHERE turn_id < coalesce(
        (SELECT id FROM turns WHERE started_at >= :before ORDER BY started_at LIMIT 1), turn_id + 1)""",
    "DELETE FROM refusals WHERE at < :before",
]
_IS_ASIDE = "EXISTS (SELECT 1 FROM evidence WHERE turn_id = id AND json_extract(noted, '$.aside'))"


class Refusal(NamedTuple):
    """The last request of a session that pitap did not send. It has no row among the turns."""

    # Empty for a request that names none.
    session: str
    at: float
    # pitap's own words.
    message: str


def insert(db: sqlite3.Connection, turn_id: int, evidence: Evidence) -> None:
    """Store a turn's evidence, and correct its effort where the history sets one."""
    noted = msgspec.json.encode(evidence).decode()
    db.execute("INSERT OR REPLACE INTO evidence VALUES (?, ?)", (turn_id, noted))
    if evidence.effort:
        db.execute("UPDATE turns SET effort = ? WHERE id = ?", (evidence.effort, turn_id))


def insert_refusal(db: sqlite3.Connection, refusal: Refusal) -> None:
    db.execute("REPLACE INTO refusals VALUES (?, ?, ?)", refusal)


def last_refusal(db: sqlite3.Connection, session: str | None) -> Refusal | None:
    """The latest refusal in one session, or in any."""
    query = "SELECT * FROM refusals WHERE session = coalesce(?, session) ORDER BY at DESC LIMIT 1"
    row = db.execute(query, (session,)).fetchone()
    return Refusal(*row) if row else None


def context(db: sqlite3.Connection, turn: Turn) -> Context:
    """A turn with its evidence and its neighbours."""

    def first(clauses: str, *parameters: object) -> Turn | None:
        return next(iter(turns.select(db, f"WHERE {clauses} LIMIT 1", *parameters)), None)

    def neighbour(condition: str) -> Turn | None:
        clauses = f"session = ? AND kind IN ('turn', 'prewarm', 'handshake') AND {condition}"
        return first(clauses, turn.session, turn.id)

    row = db.execute("SELECT noted FROM evidence WHERE turn_id = ?", (turn.id,)).fetchone()
    evidence = msgspec.json.decode(row[0], type=Evidence) if row else None
    if evidence and evidence.previous_id:
        baseline = first("id = ?", evidence.previous_id)
    else:
        # The transcript did not outlive the last daemon, but the turn's own row still tells much.
        baseline = neighbour(f"input_tokens > 0 AND NOT {_IS_ASIDE} AND id < ? ORDER BY id DESC")
    before = neighbour("id < ? ORDER BY id DESC")
    after = neighbour("id > ? ORDER BY id")
    return Context(turn, evidence, baseline, before, after)
