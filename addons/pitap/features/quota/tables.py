"""The history of quota windows, and each account's latest reading."""

import sqlite3
from contextlib import suppress
from typing import NamedTuple

import msgspec

from pitap.features.quota.model import RESET_JITTER, Reading

MIGRATION_SET = "quota"
MIGRATIONS = {
    "create_quota": """
        CREATE TABLE quota (
            at REAL NOT NULL, account TEXT NOT NULL, bucket TEXT NOT NULL,
            window_seconds INTEGER, used_percent REAL NOT NULL, reset_at REAL
        );
        CREATE INDEX quota_by_window ON quota (account, bucket, window_seconds, at);
        CREATE TABLE quota_latest (account TEXT PRIMARY KEY, at REAL NOT NULL, reading TEXT NOT NULL);
    """,
}
PRUNE = ["DELETE FROM quota WHERE at < :before", "DELETE FROM quota_latest WHERE at < :before"]

# An unchanged window is stored this often, which tells a quiet time from one with no readings.
REPEAT_SECONDS = 600


class WindowRow(NamedTuple):
    """One reading of one window."""

    at: float
    account: str
    bucket: str
    window_seconds: int | None
    used_percent: float
    reset_at: float | None


class Thinner:
    """Drops repeats. It keeps the last one before a change, so that the change is dated closely."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str, int | None], tuple[WindowRow, WindowRow]] = {}

    def worth_storing(self, row: WindowRow) -> list[WindowRow]:
        key = (row.account, row.bucket, row.window_seconds)
        stored, seen = self._last.get(key, (row, row))
        changed = stored is row or _differs(stored, row)
        if not changed and 0 <= row.at - stored.at < REPEAT_SECONDS:
            self._last[key] = (stored, row)
            return []
        self._last[key] = (row, row)
        if changed and seen is not stored:
            return [seen, row]
        return [row]


def _differs(old: WindowRow, new: WindowRow) -> bool:
    # The reset time of an unused window moves with the clock.
    moved = new.used_percent > 0 and abs((old.reset_at or 0) - (new.reset_at or 0)) > RESET_JITTER
    return moved or old.used_percent != new.used_percent


def insert(db: sqlite3.Connection, rows: list[WindowRow]) -> None:
    db.executemany(f"INSERT INTO quota ({', '.join(WindowRow._fields)}) VALUES (?, ?, ?, ?, ?, ?)", rows)


def save_latest(db: sqlite3.Connection, account: str, at: float, reading: Reading) -> None:
    db.execute(
        "REPLACE INTO quota_latest VALUES (?, ?, ?)", (account, at, msgspec.json.encode(reading).decode())
    )


def latest(db: sqlite3.Connection) -> dict[str, Reading]:
    readings = {}
    for account, stored in db.execute("SELECT account, reading FROM quota_latest ORDER BY at"):
        # One that another version wrote is only a cache miss.
        with suppress(msgspec.DecodeError):
            readings[account] = msgspec.json.decode(stored, type=Reading)
    return readings
