"""Applies the ledger's named migrations.

This runs as a process of its own: sqlite-utils loads numpy where that is installed, and the daemon
would never get the memory back.
"""

import functools
import sqlite3
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from pitap import loader
from pitap.store.tables import imported, sessions, turns, unfinished
from pitap.util.files import locked


@functools.cache
def table_modules() -> list[ModuleType]:
    """The modules that declare the ledger's tables."""
    return [turns, unfinished, imported, sessions, *loader.modules("tables")]


def _declared() -> dict[str, dict[str, str]]:
    return {table.MIGRATION_SET: table.MIGRATIONS for table in table_modules()}


def bring_up_to_date(db: sqlite3.Connection, path: Path) -> None:
    applied = set()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'").fetchone():
        applied = {tuple(row) for row in db.execute("SELECT migration_set, name FROM _sqlite_migrations")}
    if all((table, name) in applied for table, migrations in _declared().items() for name in migrations):
        return
    result = subprocess.run([sys.executable, "-P", "-m", __name__, path], capture_output=True, text=True)
    if result.returncode:
        raise sqlite3.OperationalError(result.stderr.strip().rpartition("\n")[2])


def _apply(path: Path) -> None:
    import sqlite_utils

    with locked(path.with_suffix(".lock")):
        db = sqlite_utils.Database(path)
        for table, scripts in _declared().items():
            migrations = sqlite_utils.Migrations(table)
            for name, sql in scripts.items():

                @migrations(name=name)
                def run(db: sqlite_utils.Database, sql: str = sql) -> None:
                    db.executescript(sql)

            migrations.apply(db)
        db.close()


if __name__ == "__main__":
    _apply(Path(sys.argv[1]))
