"""Rebuilds a damaged ledger from every row that SQLite can still reach."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitap.store import migrate

# Past a damaged page, ids are tried one by one, and in longer strides after each so many failures.
_MISSES_PER_STRIDE = 256
_MAX_MISSES = 50_000


@dataclass(frozen=True)
class Salvage:
    """How many turns were saved, and where the damaged file now is."""

    turns: int
    damaged_file: Path


def rebuild(path: Path) -> Salvage:
    """Put a sound ledger at `path`, and the damaged one beside it. A failure leaves it where it was."""
    fresh = path.with_name("ledger-repair.db")
    fresh.unlink(missing_ok=True)
    fresh.touch(0o600)
    try:
        turns = _copy(path, fresh)
        kept = path.with_name(f"ledger-damaged-{time.time_ns()}.db")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)
    return Salvage(turns, kept)


def _copy(source: Path, target: Path) -> int:
    """Copy the rows that can be read, and return the number of turns among them."""
    with closing(sqlite3.connect(source)) as damaged, closing(sqlite3.connect(target)) as fresh:
        migrate.bring_up_to_date(fresh, target)
        with suppress(sqlite3.DatabaseError):
            # The first has SQLite read a file that is cut short; the second makes other writers wait.
            damaged.execute("PRAGMA writable_schema = ON")
            damaged.execute("BEGIN IMMEDIATE")
        ours = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*sqlite_*'"
        with fresh:
            for (table,) in fresh.execute(ours).fetchall():
                _copy_table(damaged, fresh, table)
        return int(fresh.execute("SELECT count(*) FROM turns").fetchone()[0])


def _copy_table(damaged: sqlite3.Connection, fresh: sqlite3.Connection, table: str) -> None:
    stored = _columns(damaged, table)
    columns = [f'"{name}"' for name in _columns(fresh, table) if name in stored]
    if not columns:
        return
    names = ", ".join(columns)
    rows = _readable_rows(damaged, f"SELECT rowid, {names} FROM {table} WHERE rowid >= ? ORDER BY rowid")
    insert = f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"
    fresh.executemany(insert, (row[1:] for row in rows))


def _columns(db: sqlite3.Connection, table: str) -> list[str]:
    try:
        return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]
    except sqlite3.DatabaseError:
        return []


def _readable_rows(db: sqlite3.Connection, select: str) -> Iterator[tuple[Any, ...]]:
    """Walk a table one row at a time: a cursor that reads ahead would lose the row before a bad page."""
    next_id = 0
    misses = 0
    while misses < _MAX_MISSES:
        stride = 1 + misses // _MISSES_PER_STRIDE
        try:
            row = db.execute(f"{select} LIMIT 1", (next_id,)).fetchone()
        except sqlite3.DatabaseError:
            next_id += stride
            misses += 1
            continue
        misses = 0
        if stride > 1:
            # The last stride may have passed over sound rows.
            next_id -= stride
        elif row is None:
            return
        else:
            yield row
            next_id = max(next_id, row[0]) + 1
