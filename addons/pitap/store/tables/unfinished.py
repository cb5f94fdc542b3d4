"""Turns in flight, kept so that they are not forgotten if the daemon is killed."""

import sqlite3

import msgspec

from pitap.store.tables import turns
from pitap.wire.turn import Turn

MIGRATION_SET = "unfinished"
# The trigger puts a turn in one table or the other, whenever the daemon dies.
MIGRATIONS = {
    "create_unfinished": """
        CREATE TABLE unfinished (started_at REAL PRIMARY KEY, turn TEXT NOT NULL);
        CREATE TRIGGER finish AFTER INSERT ON turns BEGIN
            DELETE FROM unfinished WHERE started_at = NEW.started_at;
        END;
    """,
}
PRUNE: list[str] = []


def insert(db: sqlite3.Connection, turn: Turn) -> None:
    """`turn` is the row to store if no other comes."""
    row = turn.started_at, msgspec.json.encode(turn).decode()
    db.execute("INSERT OR REPLACE INTO unfinished VALUES (?, ?)", row)


def finish_all(db: sqlite3.Connection) -> None:
    for (stored,) in db.execute("SELECT turn FROM unfinished ORDER BY started_at").fetchall():
        turns.insert(db, msgspec.json.decode(stored, type=Turn))
