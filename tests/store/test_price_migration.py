"""Turns that the first release recorded keep their weight in the shares of a quota."""

import sqlite3

import pytest

from pitap.features.insight import reports
from pitap.features.insight.selection import Selection
from pitap.store.tables import turns
from pitap.util.periods import Period

FIRST_RELEASE_ROW = """
    INSERT INTO turns (
        started_at, kind, account, continued, events, cost_is_equivalent, speed_is_estimate,
        model, tier_sent, cost_usd
    ) VALUES (1800000000, 'turn', 'a', 0, 0, 1, 0, ?, ?, ?)
"""


def test_the_tiers_multiple_is_taken_out_of_old_costs_and_the_costs_stay():
    rows = [
        ("gpt-5.5", "priority", 2.5),
        ("gpt-6-sol", "priority", 2),
        ("gpt-6-astra", "ultrafast", 6),
        ("gpt-6-luna", None, 1),
    ]
    first, *later = turns.MIGRATIONS.values()
    db = sqlite3.connect(":memory:")
    db.executescript(first)
    db.executemany(FIRST_RELEASE_ROW, rows)
    for migration in later:
        db.executescript(migration)

    assert [(turn.model, turn.tier_sent, turn.cost_usd) for turn in turns.select(db)] == rows
    period = Period(1_799_999_999, 1_800_000_001)
    uses = reports.uses(db, "a", "model", Selection(period), period)
    weights = {model: weight for _, weight, model in uses}
    db.close()
    assert weights == pytest.approx({"gpt-5.5": 2.5, "gpt-6-sol": 2.5, "gpt-6-astra": 8, "gpt-6-luna": 1})
