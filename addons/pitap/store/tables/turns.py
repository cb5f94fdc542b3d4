"""The table of turns."""

import sqlite3
from dataclasses import fields
from operator import attrgetter

from pitap.util.errors import PitapError
from pitap.wire.turn import Turn

MIGRATION_SET = "turns"
MIGRATIONS = {
    "create_turns": """
        CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, started_at REAL NOT NULL, kind TEXT NOT NULL,
            session TEXT, project TEXT, client TEXT, login TEXT, account TEXT, host TEXT, transport TEXT,
            continued INTEGER NOT NULL, model TEXT, model_served TEXT, effort TEXT,
            tier_requested TEXT, tier_sent TEXT, tier_echoed TEXT,
            outcome TEXT, status INTEGER, error TEXT, closed_by TEXT, close_code INTEGER, last_event TEXT,
            silence_ms REAL, events INTEGER NOT NULL, request_bytes INTEGER,
            input_tokens INTEGER, cached_tokens INTEGER, cache_write_tokens INTEGER,
            output_tokens INTEGER, reasoning_tokens INTEGER,
            cost_usd REAL, cost_is_equivalent INTEGER NOT NULL,
            ttft_ms REAL, duration_ms REAL, tokens_per_second REAL, speed_is_estimate INTEGER NOT NULL
        );
        CREATE INDEX turns_by_time ON turns (started_at);
        CREATE INDEX turns_by_session ON turns (session);
    """,
    "add_estimates_and_token_kinds": """
        ALTER TABLE turns ADD COLUMN cost_is_estimate INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE turns ADD COLUMN cache_write_12h_tokens INTEGER;
        ALTER TABLE turns ADD COLUMN input_audio_tokens INTEGER;
        ALTER TABLE turns ADD COLUMN output_audio_tokens INTEGER;
    """,
    # Earlier turns were priced at the tier sent, with these multiples.
    "add_price_multiple_to_turns": """
        ALTER TABLE turns ADD COLUMN price_multiple REAL;
        UPDATE turns SET price_multiple = CASE tier_sent
            WHEN 'priority' THEN iif(model GLOB 'gpt-5.5*', 2.5, 2) WHEN 'ultrafast' THEN 6 ELSE 0.5 END
        WHERE cost_usd IS NOT NULL AND tier_sent IN ('priority', 'ultrafast', 'flex');
    """,
    "add_image_tokens_to_turns": "ALTER TABLE turns ADD COLUMN input_image_tokens INTEGER;",
    "add_notes_to_turns": """
        ALTER TABLE turns ADD COLUMN prompt_at REAL;
        ALTER TABLE turns ADD COLUMN is_compaction INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE turns ADD COLUMN miss_cause TEXT;
        ALTER TABLE turns ADD COLUMN miss_tokens INTEGER;
        ALTER TABLE turns ADD COLUMN miss_usd REAL;
    """,
    "add_upload_to_turns": """
        ALTER TABLE turns ADD COLUMN sent_bytes INTEGER;
        ALTER TABLE turns ADD COLUMN saved_bytes INTEGER;
    """,
}
PRUNE = ["DELETE FROM turns WHERE started_at < :before"]

# Columns that are filled in shortly after a turn is stored, and so are not part of `Turn`: when its
# prompt's first turn started, whether it compacted the history, and what a cache miss lost.
NOTES = ("prompt_at", "is_compaction", "miss_cause", "miss_tokens", "miss_usd")
COLUMNS = [field.name for field in fields(Turn)]
FLAGS = [field.name for field in fields(Turn) if field.type is bool]
_INSERT = f"INSERT INTO turns ({', '.join(COLUMNS)}) VALUES ({', '.join('?' * len(COLUMNS))})"
_values = attrgetter(*COLUMNS)


def insert(db: sqlite3.Connection, turn: Turn) -> None:
    """Store a turn and give it its id."""
    # A write that was rolled back leaves an id that another process may since have taken.
    turn.id = None
    turn.id = db.execute(_INSERT, _values(turn)).lastrowid


def select(db: sqlite3.Connection, clauses: str = "", *parameters: object) -> list[Turn]:
    """Turns by the SQL that follows `FROM turns`."""
    rows = db.execute(f"SELECT {', '.join(COLUMNS)} FROM turns {clauses}", parameters)
    turns = [Turn(*row) for row in rows]
    for turn in turns:
        for flag in FLAGS:
            setattr(turn, flag, bool(getattr(turn, flag)))
    return turns


def chosen(db: sqlite3.Connection, turn_id: int | None, session: str | None) -> Turn | None:
    """The row with this id, which must exist. Without one, the last turn: the session's, if one is given."""
    if turn_id:
        found = select(db, "WHERE id = ?", turn_id)
        if not found:
            raise PitapError(f"There is no turn {turn_id}. `pitap log` lists the turns with their numbers.")
    elif session:
        found = select(db, "WHERE session = ? AND kind = 'turn' ORDER BY id DESC LIMIT 1", session)
    else:
        found = select(db, "WHERE kind = 'turn' ORDER BY id DESC LIMIT 1")
    return found[0] if found else None
