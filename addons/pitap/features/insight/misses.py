"""Writes a cache miss that `pitap why` finds into its turn's row, where reports can add it up."""

import sqlite3

from pitap.features.insight import diagnosis, tables
from pitap.store.tables import turns


def record(db: sqlite3.Connection, turn_id: int) -> None:
    """Store a turn's cache miss, if it had one. Call this once the turn's evidence is stored."""
    for turn in turns.select(db, "WHERE id = ?", turn_id):
        for finding in diagnosis.explain(tables.context(db, turn)):
            if finding.topic == "cache" and finding.problem:
                db.execute(
                    "UPDATE turns SET miss_cause = ?, miss_tokens = ?, miss_usd = ? WHERE id = ?",
                    (finding.cause, finding.details["lost_tokens"], finding.details["lost_usd"], turn_id),
                )
