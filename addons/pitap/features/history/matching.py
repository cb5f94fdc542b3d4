"""Marks the imported turns that pitap recorded itself, so that they count once.

The ledger has no id that the files have too. A turn is known by its tokens, its session and its time.
"""

import sqlite3

_END = "started_at + coalesce(duration_ms, 0) / 1000"
_UNCLAIMED_TWIN = """
    input_tokens = :input_tokens AND output_tokens = :output_tokens
    AND NOT EXISTS (SELECT 1 FROM imported_turns WHERE seen_as = turns.id)
"""
# Each finds the ledger's row for an imported turn. The surest goes first, over all turns.
# pi notes when a turn started, and Codex CLI when it ended or when its tools had run.
_SEARCHES = (
    f"""SELECT id FROM turns WHERE started_at BETWEEN :started_at - 3600 AND :started_at + 120
        AND +session = :session AND {_UNCLAIMED_TWIN} ORDER BY abs(started_at - :started_at) LIMIT 1""",
    # A summary can add up two requests, and is written as soon as they have ended.
    f"""SELECT id FROM turns WHERE :is_compaction AND started_at BETWEEN :started_at - 3600 AND :started_at
        AND +session = :session AND (is_compaction OR kind = 'compaction')
        AND abs({_END} - :started_at) < 15 LIMIT 1""",
    # A fork's copy of a turn, or a sub-agent's turn, can be in the ledger under another session.
    f"""SELECT id FROM turns WHERE started_at BETWEEN :started_at - 900 AND :started_at + 2
        AND client = :client AND model = :model AND {_UNCLAIMED_TWIN}
        AND abs(iif(client = 'pi' AND NOT :is_compaction, started_at, {_END}) - :started_at) < 2 LIMIT 1""",
)
_UNMATCHED = """
    SELECT rowid, started_at, session, client, model, input_tokens, output_tokens, is_compaction
    FROM imported_turns AS found WHERE +seen_as IS NULL AND {} AND EXISTS (
        SELECT 1 FROM turns WHERE started_at BETWEEN found.started_at - 3600 AND found.started_at + 120)
"""


def mark_seen(db: sqlite3.Connection, condition: str, *parameters: object) -> None:
    """Look in the ledger for each imported turn that meets an SQL condition."""
    unmatched = [dict(row) for row in db.execute(_UNMATCHED.format(condition), parameters)]
    for search in _SEARCHES:
        unmatched = [turn for turn in unmatched if not _match(db, search, turn)]


def _match(db: sqlite3.Connection, search: str, turn: dict[str, object]) -> bool:
    found = db.execute(search, turn).fetchone()
    if found:
        db.execute("UPDATE imported_turns SET seen_as = ? WHERE rowid = ?", (found[0], turn["rowid"]))
    return found is not None
