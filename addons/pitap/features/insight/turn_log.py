"""Reads turns for `pitap log`, pitap's own and imported ones together, a row at a time."""

import heapq
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

import msgspec

from pitap.features.insight.selection import Selection
from pitap.store.tables import turns
from pitap.store.tables.imported import IMPORTED, OWN

type Row = tuple[Any, ...]

# Every list of columns starts with `started_at`, by which the two sources are merged.
JSON_COLUMNS = [*turns.COLUMNS, *turns.NOTES, "imported", "provider"]
_FLAG_POSITIONS = [JSON_COLUMNS.index(name) for name in (*turns.FLAGS, "is_compaction", "imported")]
_LoggedTurn = msgspec.defstruct("LoggedTurn", JSON_COLUMNS, gc=False)
# pitap's own turns are in the order in which they ended.
_ORDERS = {OWN: "id", IMPORTED: "started_at"}


def read(db: sqlite3.Connection, columns: Sequence[str], selection: Selection, limit: int) -> Iterator[Row]:
    """The last `limit` turns, oldest first. A limit of 0 is all."""
    condition = selection.condition(db)
    counts = _split_limit(db, condition, selection, limit) if limit else None
    streams = []
    for source, order in _ORDERS.items():
        query = f"SELECT {', '.join(columns)} FROM {source} WHERE {condition} ORDER BY {order}"
        if counts is not None:
            query = f"SELECT * FROM ({query} DESC LIMIT {counts[source]}) ORDER BY {order}"
        streams.append(_rows(db, query, selection.parameters))
    return heapq.merge(*streams, key=itemgetter(0))


def _split_limit(db: sqlite3.Connection, condition: str, selection: Selection, limit: int) -> Counter[str]:
    """How many of the last turns each source has."""

    def latest_first(source: str) -> Iterator[tuple[float, str]]:
        query = f"SELECT started_at FROM {source} WHERE {condition} ORDER BY {_ORDERS[source]} DESC"
        return ((started_at, source) for (started_at,) in _rows(db, query, selection.parameters))

    merged = heapq.merge(*map(latest_first, _ORDERS), key=itemgetter(0), reverse=True)
    return Counter(source for _, source in islice(merged, limit))


def last_id(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM turns").fetchone()[0])


def read_between(
    db: sqlite3.Connection, columns: Sequence[str], selection: Selection, after: int, up_to: int
) -> list[Row]:
    """pitap's own turns with ids in this range."""
    query = f"""SELECT {", ".join(columns)} FROM {OWN}
        WHERE id > :after AND id <= :up_to AND {selection.condition(db)} ORDER BY id"""
    return list(_rows(db, query, selection.parameters | {"after": after, "up_to": up_to}))


def as_object(row: Row) -> msgspec.Struct:
    """A row of `JSON_COLUMNS`, for JSON."""
    values = list(row)
    for position in _FLAG_POSITIONS:
        values[position] = values[position] == 1
    return _LoggedTurn(*values)


def _rows(db: sqlite3.Connection, query: str, parameters: dict[str, object]) -> Iterator[Row]:
    cursor = db.cursor()
    cursor.row_factory = None
    return cursor.execute(query, parameters)
