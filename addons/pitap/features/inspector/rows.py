"""A session's turns from the ledger, each with the cache miss that was noted of it."""

import sqlite3
from dataclasses import dataclass

from pitap.store.tables import turns
from pitap.wire.turn import Turn


@dataclass(slots=True)
class TurnRow(Turn):
    """A turn and its cache miss, if it had one."""

    miss_cause: str | None = None
    miss_tokens: int | None = None
    miss_usd: float | None = None

    @classmethod
    def of(cls, turn: Turn) -> TurnRow:
        return cls(*(getattr(turn, column) for column in turns.COLUMNS))

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "cut")


def of_session(db: sqlite3.Connection, session_id: str) -> list[TurnRow]:
    """Oldest first."""
    rows = {
        turn.id: TurnRow.of(turn) for turn in turns.select(db, "WHERE session = ? ORDER BY id", session_id)
    }
    misses = "SELECT id, miss_cause, miss_tokens, miss_usd FROM turns WHERE session = ? AND miss_tokens"
    for turn_id, cause, tokens, dollars in db.execute(misses, (session_id,)):
        # A turn can be stored between the two queries.
        if turn_id in rows:
            rows[turn_id].miss_cause = cause
            rows[turn_id].miss_tokens = tokens
            rows[turn_id].miss_usd = dollars
    return list(rows.values())
