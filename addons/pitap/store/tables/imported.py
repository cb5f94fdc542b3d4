"""Turns that were read from pi's and Codex CLI's own files.

They have a table of their own, so that budgets, quota shares and `pitap why` go by pitap's turns alone.
"""

from pitap.store.tables import turns

MIGRATION_SET = "imported"
# `key` is the same for every copy of a turn. `seen_as` is the turn's id if pitap recorded it too.
MIGRATIONS = {
    "create_imported_turns": """
        CREATE TABLE imported_turns (
            key INTEGER NOT NULL UNIQUE, seen_as INTEGER, started_at REAL NOT NULL, kind TEXT NOT NULL,
            session TEXT NOT NULL, project TEXT, client TEXT NOT NULL, provider TEXT, login TEXT,
            model TEXT, effort TEXT, tier_sent TEXT, outcome TEXT,
            input_tokens INTEGER, cached_tokens INTEGER, cache_write_tokens INTEGER,
            output_tokens INTEGER, reasoning_tokens INTEGER,
            cost_usd REAL, cost_is_equivalent INTEGER NOT NULL,
            prompt_at REAL, is_compaction INTEGER NOT NULL
        );
        CREATE INDEX imported_by_time ON imported_turns (started_at);
        CREATE INDEX imported_by_session ON imported_turns (session, started_at);
        CREATE INDEX imported_by_match ON imported_turns (seen_as) WHERE seen_as IS NOT NULL;
    """,
}
PRUNE = ["DELETE FROM imported_turns WHERE started_at < :before"]

_SHARED_COLUMNS = {
    *("started_at", "kind", "session", "project", "client", "login", "model", "effort", "tier_sent"),
    *("outcome", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"),
    *("cost_usd", "cost_is_equivalent", "prompt_at", "is_compaction"),
}


def _as_in_turns(column: str) -> str:
    if column in _SHARED_COLUMNS:
        return column
    if column in turns.FLAGS or column == "events":
        return f"0 AS {column}"
    return f"NULL AS {column}"


_COLUMNS = ", ".join(map(_as_in_turns, [*turns.COLUMNS, *turns.NOTES]))

# Two things to select from, with the same columns: those of `turns`, `imported` and `provider`.
# No turn is in both.
OWN = "(SELECT *, 0 AS imported, NULL AS provider FROM turns)"
IMPORTED = f"(SELECT {_COLUMNS}, 1 AS imported, provider FROM imported_turns WHERE seen_as IS NULL)"
SOURCES = (OWN, IMPORTED)
