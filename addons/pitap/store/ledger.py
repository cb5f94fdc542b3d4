"""The SQLite file of turns and quota readings. One thread writes it, so a slow disk never holds a turn."""

import asyncio
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from pitap.store import migrate, salvage
from pitap.util.errors import PitapError
from pitap.util.files import locked, private_folder

Write = Callable[[sqlite3.Connection], object]
MAX_WAITING = 20_000
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_TRANSIENT = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)


class Ledger:
    """Queues writes and runs queries. What goes wrong with a write is told to `report`."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self.path = path
        self._report = report
        self._waiting: queue.Queue[Write | threading.Event] = queue.Queue(MAX_WAITING)
        self._writer: threading.Thread | None = None
        self._db: sqlite3.Connection | None = None
        self._opening = threading.RLock()
        self._writer_file: int | None = None
        self._stuck = False

    @property
    def is_stuck(self) -> bool:
        """Whether records wait in memory because the file cannot be written."""
        return self._stuck

    def write(self, write: Write) -> None:
        """Queue a write and return at once. Writes run in order, each in a transaction."""
        self._enqueue(write)

    async def read[T](self, read: Callable[[sqlite3.Connection], T]) -> T:
        """Run a query in a thread, after the writes queued so far."""
        return await asyncio.to_thread(self.read_now, read)

    def read_now[T](self, read: Callable[[sqlite3.Connection], T]) -> T:
        self._catch_up()
        while True:
            file = self._file()
            try:
                with closing(self._connect()) as db:
                    return read(db)
            except (sqlite3.Error, OSError) as error:
                if _code(error) not in _DAMAGED:
                    raise PitapError(f"Cannot read the ledger {self.path}: {error}") from error
                self._repair(file)

    async def settle(self) -> None:
        """Wait for the writes queued so far, unless the ledger cannot be written."""
        await asyncio.to_thread(self._catch_up)

    def _catch_up(self) -> None:
        if not self._stuck:
            self.flush()

    def flush(self, timeout: float = 10) -> None:
        if self._writer:
            done = threading.Event()
            if self._enqueue(done):
                done.wait(timeout)

    def prune(self, before: float) -> None:
        for table in migrate.table_modules():
            for sql in table.PRUNE:
                self.write(lambda db, sql=sql: db.execute(sql, {"before": before}))  # type: ignore[misc]

    def _enqueue(self, job: Write | threading.Event) -> bool:
        if not self._writer:
            self._writer = threading.Thread(target=self._write_forever, name="ledger", daemon=True)
            self._writer.start()
        try:
            self._waiting.put_nowait(job)
        except queue.Full:
            self._report("Too many records are waiting for the ledger; one was dropped.")
            return False
        return True

    def _write_forever(self) -> None:
        while True:
            job = self._waiting.get()
            if isinstance(job, threading.Event):
                job.set()
                continue
            while not self._attempt(job):
                time.sleep(0.5)

    def _attempt(self, write: Write) -> bool:
        """Try one write. False when the same write should be tried again."""
        connected = False
        try:
            if not self._db or self._writer_file != self._file():
                self._db = None
                self._writer_file = self._file()
                self._db = self._connect()
                self._writer_file = self._writer_file or self._file()
            connected = True
            with self._db:
                write(self._db)
                if self._writer_file != self._file():
                    # The write waited for a repair, and has gone to the file that was replaced.
                    self._db.rollback()
                    return False
        except Exception as error:
            if _code(error) in _DAMAGED:
                try:
                    self._repair(self._writer_file)
                except PitapError as failure:
                    self._note_stuck(failure)
                return False
            if not connected or _code(error) in _TRANSIENT:
                self._note_stuck(error)
                return False
            self._report(f"A record was not stored: {error!r}")
        self._stuck = False
        return True

    def _note_stuck(self, error: Exception) -> None:
        if not self._stuck:
            self._report(f"Cannot write {self.path} ({error}); records wait in memory.")
        self._stuck = True

    def _connect(self) -> sqlite3.Connection:
        with self._opening:
            private_folder(self.path.parent)
            if not self.path.exists():
                self.path.touch(0o600)
            db = sqlite3.connect(self.path, timeout=3)
            try:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("PRAGMA synchronous = NORMAL")
                migrate.bring_up_to_date(db, self.path)
            except BaseException:
                db.close()
                raise
            return db

    def _file(self) -> int | None:
        """Which file is at the path now: any thread or process may have set the last one aside."""
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def _repair(self, file: int | None) -> None:
        """Replace a damaged file with one that holds its readable rows, unless that has been done."""
        try:
            with self._opening, locked(self.path.with_name("salvage.lock"), timeout=120):
                if file != self._file():
                    return
                result = salvage.rebuild(self.path)
        except (sqlite3.Error, OSError) as error:
            raise PitapError(f"The ledger {self.path} is damaged, and its repair failed: {error}") from error
        self._report(
            f"The ledger was damaged. The {result.turns:,} turns that could be read were kept. "
            f"The damaged file is {result.damaged_file}."
        )


def _code(error: Exception) -> int:
    """SQLite's primary result code, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
