"""What was noted of each turn's request, for `pitap why`: positions and names, no text and no hashes."""

import sqlite3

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
}
PRUNE = [
    """DELETE FROM evidence WHERE turn_id < coalesce(
        (SELECT id FROM turns WHERE started_at >= :before ORDER BY started_at LIMIT 1), turn_id + 1)"""
]


def insert(db: sqlite3.Connection, turn_id: int, evidence: Evidence) -> None:
    noted = msgspec.json.encode(evidence).decode()
    db.execute("INSERT OR REPLACE INTO evidence VALUES (?, ?)", (turn_id, noted))
    if evidence.effort:
        db.execute("UPDATE turns SET effort = ? WHERE id = ?", (evidence.effort, turn_id))


def context(db: sqlite3.Connection, turn: Turn) -> Context:
    """A turn with its evidence and its neighbours."""

    def first(clauses: str, *parameters: object) -> Turn | None:
        return next(iter(turns.select(db, f"WHERE {clauses} LIMIT 1", *parameters)), None)

    def neighbour(condition: str) -> Turn | None:
        return first(
            f"session = ? AND kind IN ('turn', 'prewarm', 'handshake') AND {condition}", turn.session, turn.id
        )

    row = db.execute("SELECT noted FROM evidence WHERE turn_id = ?", (turn.id,)).fetchone()
    evidence = msgspec.json.decode(row[0], type=Evidence) if row else None
    if evidence and evidence.previous_id:
        baseline = first("id = ?", evidence.previous_id)
    else:
        # The fingerprints did not outlive the last daemon, but the turn's own row still tells much.
        aside = "EXISTS (SELECT 1 FROM evidence WHERE turn_id = id AND json_extract(noted, '$.aside'))"
        baseline = neighbour(f"input_tokens > 0 AND NOT {aside} AND id < ? ORDER BY id DESC")
    return Context(
        turn, evidence, baseline, neighbour("id < ? ORDER BY id DESC"), neighbour("id > ? ORDER BY id")
    )
