import re
import sqlite3
from contextlib import closing

import pytest

from pitap.store.ledger import Ledger
from pitap.store.tables import turns
from pitap.wire.turn import Turn


@pytest.fixture
def reports():
    return []


@pytest.fixture
def ledger(tmp_path, reports):
    return Ledger(tmp_path / "ledger.db", reports.append)


def add(ledger, *stored):
    for turn in stored:
        ledger.write(lambda db, turn=turn: turns.insert(db, turn))


def test_a_turn_comes_back_as_it_went_in_and_migrations_have_names(ledger):
    add(ledger, turn := Turn(1.5, session="s", continued=True, input_tokens=0, cost_usd=0.25))
    assert ledger.read_now(turns.select) == [turn]
    names = ledger.read_now(
        lambda db: [row["name"] for row in db.execute("SELECT name FROM _sqlite_migrations")]
    )
    assert "create_turns" in names
    assert ledger.path.stat().st_mode & 0o077 == 0


def test_pruning_deletes_old_rows_and_no_id_is_used_twice(ledger, reports):
    add(ledger, Turn(300), Turn(100))
    ledger.prune(200)
    add(ledger, Turn(400))
    assert [(turn.id, turn.started_at) for turn in ledger.read_now(turns.select)] == [(1, 300), (3, 400)]
    assert reports == []


def test_a_write_that_fails_costs_only_itself(ledger, reports):
    ledger.write(lambda db: db.execute("INSERT INTO nowhere VALUES (1)"))
    add(ledger, Turn(1))
    assert (len(ledger.read_now(turns.select)), len(reports)) == (1, 1)


def test_a_ledger_from_a_later_version_opens(ledger, reports):
    add(ledger, Turn(1))
    ledger.flush()
    with closing(sqlite3.connect(ledger.path)) as db, db:
        db.execute("ALTER TABLE turns ADD COLUMN later TEXT")
        db.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('turns', 'later')")
    add(again := Ledger(ledger.path, reports.append), Turn(2))
    assert len(again.read_now(turns.select)) == 2


def test_writes_follow_a_ledger_that_another_process_has_started_afresh(ledger, reports):
    add(ledger, Turn(1))
    ledger.flush()
    for file in list(ledger.path.parent.glob("ledger.db*")):
        file.rename(file.with_name(f"aside-{file.name}"))
    other = Ledger(ledger.path, reports.append)
    assert other.read_now(turns.select) == []

    add(ledger, Turn(2))
    ledger.flush()
    assert [turn.started_at for turn in other.read_now(turns.select)] == [2]


@pytest.mark.parametrize("which", [0, 40, -1], ids=["first", "middle", "last"])
def test_a_damaged_page_costs_only_its_own_rows(ledger, reports, which):
    def fill(db):
        db.execute("INSERT INTO sqlite_sequence VALUES ('turns', 300000)")
        for number in range(5001):
            turns.insert(db, Turn(number, session=f"<{number}>", cost_usd=0.5))

    ledger.write(fill)
    ledger.flush()
    with closing(sqlite3.connect(ledger.path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        content = ledger.path.read_bytes()
    pages = [content[start : start + 4096] for start in range(0, len(content), 4096)]
    table_leaves = [page for page in pages if page[0] == 0x0D and re.search(rb"turn<\d+>", page)]
    lost = {int(number) for number in re.findall(rb"turn<(\d+)>", table_leaves[which])}
    copy = ledger.path.parent / "copy/ledger.db"
    copy.parent.mkdir()
    copy.write_bytes(content.replace(table_leaves[which], b"\xa5" * 4096))

    kept = Ledger(copy, reports.append).read_now(turns.select)
    assert [turn.id - 300001 for turn in kept] == sorted(set(range(5001)) - lost)
    assert f"The {len(kept):,} turns that could be read were kept" in reports[0]
