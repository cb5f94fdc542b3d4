"""Where the page and the export get their data: texts from the daemon, and figures from the ledger."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from pitap.app import envelope, session_list
from pitap.cli import control
from pitap.cli.actions import with_hub
from pitap.features.context.records import Item, RecordedRequest, Update
from pitap.features.context.transcript import Transcript
from pitap.features.insight import session_report
from pitap.features.insight.selection import Selection
from pitap.features.insight.session_report import SessionReport
from pitap.features.inspector import rows
from pitap.features.inspector.rows import TurnRow
from pitap.store.ledger import Ledger
from pitap.store.paths import Paths
from pitap.store.tables import sessions
from pitap.store.tables.sessions import ListedSession
from pitap.util.bounded import remember
from pitap.util.errors import PitapError

_RUNNING = "pitap.features.insight.actions.sessions.running"
_UPDATES = "pitap.features.context.actions.updates"
_MIRRORED_SESSIONS = 4
# A turn's cache miss is noted a moment after its row is stored.
_LEDGER_VERSION = """
    SELECT id, miss_tokens, (SELECT max(at) FROM quota_latest), (SELECT max(noted_at) FROM sessions)
    FROM turns ORDER BY id DESC LIMIT 50
"""


class Missing(PitapError):
    """What was asked for does not exist, or is no longer kept."""


class _Answer[T](msgspec.Struct):
    data: T


@dataclass
class Texts:
    """A copy of a session's transcript, which is empty if its texts are not kept."""

    transcript: Transcript
    # The answers so far, by the index of their request.
    streaming: dict[int, list[Item]] = field(default_factory=dict)


@dataclass
class SessionData:
    """All that is known of one session."""

    listed: ListedSession
    # Its rows in the ledger, oldest first, and then the turns in flight.
    turns: list[TurnRow]
    texts: Texts

    def __post_init__(self) -> None:
        self._requests = {request.turn.id: request for request in self.transcript.requests}

    @property
    def transcript(self) -> Transcript:
        return self.texts.transcript

    def request(self, turn_id: int | None) -> RecordedRequest | None:
        """The request of a stored turn, if its texts are kept."""
        return self._requests.get(turn_id) if turn_id else None

    def turn(self, turn_id: int) -> TurnRow:
        for turn in self.turns:
            if turn.id == turn_id:
                return turn
        raise Missing(f"This session has no turn {turn_id}.")


class Source:
    """Every method blocks, and only one thread may use it."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._ledger = Ledger(paths.ledger, lambda _: None)
        self._mirrors: dict[str, Texts] = {}
        self.running: list[ListedSession] = []
        self.has_daemon = False

    def read[T](self, query: Callable[[sqlite3.Connection], T]) -> T:
        return self._ledger.read_now(query)

    def refresh(self) -> bytes:
        """Ask the daemon what runs. The result differs whenever that or the ledger does."""
        try:
            self.running = self._ask(_RUNNING, {}, _Answer[list[ListedSession]])
            self.has_daemon = True
        except control.NotRunning, control.Ended, control.Hung:
            self.running = []
            self.has_daemon = False
        rows = self.read(lambda db: [tuple(row) for row in db.execute(_LEDGER_VERSION)])
        return msgspec.json.encode([self.has_daemon, self.running, rows])

    def listing(self, limit: int) -> SessionReport:
        """The running sessions and then the latest others, with their shares of the quota."""
        return self.read(lambda db: session_report.read(db, self.running, Selection(), limit))

    def find(self, wanted: str | None) -> str | None:
        """The id of the session with this name or part of an id. By default, the latest if there is one."""
        if wanted is not None:
            titles = {session.id: session.title for session in self.running}
            return self.read(lambda db: sessions.find(db, wanted, titles))
        for session in self.running:
            if session.state == "working":
                return session.id
        return self.read(lambda db: next(sessions.latest_first(db), None))

    def texts(self, session_id: str) -> Texts:
        """Bring the copy of a session up to date. What it has outlasts the daemon."""
        known = self._mirrors.get(session_id)
        texts = known or Texts(Transcript(session_id))
        remember(self._mirrors, session_id, texts, _MIRRORED_SESSIONS)
        texts.streaming = {}
        if known and not self.has_daemon:
            return texts
        parameters = {"session": session_id, "cursor": msgspec.to_builtins(texts.transcript.cursor)}
        try:
            update = self._ask(_UPDATES, parameters, _Answer[Update], here=not self.has_daemon)
        except PitapError:
            # The session is not kept, or the daemon has just gone.
            return texts
        texts.transcript.apply(update)
        texts.streaming = {answer.request: answer.items for answer in update.streaming}
        return texts

    def session(self, texts: Texts) -> SessionData:
        """Join a session's texts with its figures. Raises Missing."""
        session_id = texts.transcript.session
        live = [session for session in self.running if session.id == session_id]
        (listed,) = self.read(lambda db: session_list.read(db, live, [session_id], 1))
        stored = self.read(lambda db: rows.of_session(db, session_id))
        if not (live or listed.started_at or texts.transcript.requests):
            raise Missing("There is no such session. It may have been pruned from the ledger.")
        # The ledger's row has the turn's id and its cache miss, which the daemon's copy may lack.
        by_start = {turn.started_at: turn for turn in stored}
        in_flight = []
        for request in texts.transcript.requests:
            row = by_start.get(request.turn.started_at) or TurnRow.of(request.turn)
            request.turn = row
            if request.index in texts.streaming and not row.outcome:
                in_flight.append(row)
        return SessionData(listed, stored + in_flight, texts)

    def _ask[T](
        self, name: str, parameters: dict[str, Any], shape: type[_Answer[T]], here: bool = False
    ) -> T:
        """Run an action in the daemon, or `here`, where it can only read recordings."""
        if here:
            answer = with_hub(lambda hub: envelope.answer(hub, name, envelope.ActionRequest(parameters)))
        else:
            answer = b"".join(control.lines(self._paths, f"/actions/{name}", {"parameters": parameters}))
        try:
            return msgspec.json.decode(answer, type=shape).data
        except msgspec.DecodeError:
            raise control.Ended from None
