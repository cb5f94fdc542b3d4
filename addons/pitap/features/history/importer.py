"""Brings the turns of session files into the ledger."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from pitap.app.prices import costs
from pitap.features.history import locations, matching, reading
from pitap.features.history.reading import Bookmark, Excerpt, Unreadable
from pitap.features.history.records import ImportedTurn, is_openai
from pitap.settings import Settings
from pitap.store.tables import sessions
from pitap.store.tables.sessions import Particulars
from pitap.util.text import plain
from pitap.wire.turn import Turn

# The daemon's writes wait for each transaction.
_TURNS_PER_TRANSACTION = 5000
_CACHE_KIBIBYTES = 64_000
# The daemon may have stored a turn only after the last import had read it from its file.
_RECHECKED_SECONDS = 86400
_COLUMNS = ImportedTurn.__struct_fields__
_INSERT = (
    f"INSERT OR IGNORE INTO imported_turns ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
)


class Problem(msgspec.Struct):
    """A file or folder that could not be read, or not all of it."""

    path: str
    reason: str


class Outcome(msgspec.Struct):
    """What one import found."""

    places: list[str]
    files: int = 0
    # Those that were new or had changed.
    files_read: int = 0
    bytes_read: int = 0
    imported: int = 0
    # Those of `imported` that did not go to OpenAI.
    other_providers: int = 0
    # Turns that were left out: pitap had recorded them, or they are copies of imported ones.
    seen_by_pitap: int = 0
    copies: int = 0
    unreadable: list[Problem] = []


class Importer:
    """One import. It can be stopped at any point, and the next goes on from there."""

    def __init__(self, db: sqlite3.Connection, settings: Settings, places: list[Path]) -> None:
        self._db = db
        self._settings = settings
        self._waiting: dict[Path, Excerpt] = {}
        self._waiting_turns = 0
        self._bookmarks = dict(db.execute("SELECT path, bookmark FROM imported_files"))
        self.outcome = Outcome([plain(str(place)) for place in places])
        files = locations.files_in(filter(Path.exists, places), self._note_error)
        self.outcome.files = len(files)
        # The files that are new or have changed, each with its size.
        self.work: dict[Path, int] = {}
        for path in files:
            self._survey(path)

    def run(self, on_progress: Callable[[int], None]) -> Outcome:
        """`on_progress` gets the size of each file that is done."""
        self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIBIBYTES}")
        for path, size in self.work.items():
            self._read(path)
            if self._waiting_turns >= _TURNS_PER_TRANSACTION:
                self._store()
            on_progress(size)
        self._store()
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            matching.mark_seen(self._db, "started_at > ?", time.time() - _RECHECKED_SECONDS)
        return self.outcome

    def _bookmark(self, path: Path) -> Bookmark | None:
        stored = self._bookmarks.get(os.fsencode(path))
        return msgspec.json.decode(stored, type=Bookmark) if stored else None

    def _survey(self, path: Path) -> None:
        try:
            status = path.stat()
        except OSError as error:
            self._note_error(error)
            return
        bookmark = self._bookmark(path)
        if not stat.S_ISREG(status.st_mode):
            self._note_problem(path, "it is not a regular file")
        elif bookmark and bookmark.version == reading.version_of(status):
            self._note_damage(path, bookmark)
        else:
            self.work[path] = status.st_size

    def _read(self, path: Path) -> None:
        try:
            excerpt = reading.read(path, self._bookmark(path))
        except Unreadable as error:
            self._note_problem(path, str(error))
            return
        self._note_damage(path, excerpt.bookmark)
        for turn in excerpt.turns:
            # pi writes 0 for a model whose price it does not know.
            if not turn.cost_usd and is_openai(turn.provider):
                turn.cost_usd = costs.cost(_for_pricing(turn), self._settings)
        self._waiting[path] = excerpt
        self._waiting_turns += len(excerpt.turns)
        self.outcome.files_read += 1
        self.outcome.bytes_read += excerpt.bytes_read

    def _store(self) -> None:
        """Store the waiting turns together with their files' bookmarks."""
        db = self._db
        turns = [turn for excerpt in self._waiting.values() for turn in excerpt.turns]
        with db:
            db.execute("BEGIN IMMEDIATE")
            last_before = db.execute("SELECT coalesce(max(rowid), 0) FROM imported_turns").fetchone()[0]
            added = db.executemany(_INSERT, map(msgspec.structs.astuple, turns)).rowcount
            matching.mark_seen(db, "rowid > ?", last_before)
            _store_bookmarks(db, self._waiting.items())
            seen, others = db.execute(
                """SELECT count(seen_as),
                    count(*) FILTER (WHERE seen_as IS NULL AND provider NOT GLOB 'openai*')
                FROM imported_turns WHERE rowid > ?""",
                (last_before,),
            ).fetchone()
        self.outcome.imported += added - seen
        self.outcome.other_providers += others
        self.outcome.seen_by_pitap += seen
        self.outcome.copies += len(turns) - added
        self._waiting.clear()
        self._waiting_turns = 0

    def _note_damage(self, path: Path, bookmark: Bookmark) -> None:
        if not bookmark.damaged_lines:
            return
        which = f"line {bookmark.first_damaged_line:,} is"
        if bookmark.damaged_lines > 1:
            which = f"line {bookmark.first_damaged_line:,} and {bookmark.damaged_lines - 1:,} more are"
        self._note_problem(path, f"{which} damaged; the rest was read")

    def _note_error(self, error: OSError) -> None:
        self._note_problem(error.filename, error.strerror or "it cannot be read")

    def _note_problem(self, path: object, reason: str) -> None:
        self.outcome.unreadable.append(Problem(plain(str(path)), reason))


def _store_bookmarks(db: sqlite3.Connection, excerpts: Iterable[tuple[Path, Excerpt]]) -> None:
    for path, excerpt in excerpts:
        row = os.fsencode(path), msgspec.json.encode(excerpt.bookmark).decode()
        db.execute("INSERT OR REPLACE INTO imported_files VALUES (?, ?)", row)
        state = excerpt.bookmark.state
        if state and state.particulars != Particulars():
            sessions.store(db, state.session, state.particulars, time.time())


def _for_pricing(turn: ImportedTurn) -> Turn:
    return Turn(
        turn.started_at,
        login=turn.login,
        model=turn.model,
        tier_sent=turn.tier_sent,
        input_tokens=turn.input_tokens,
        cached_tokens=turn.cached_tokens,
        cache_write_tokens=turn.cache_write_tokens,
        output_tokens=turn.output_tokens,
    )
