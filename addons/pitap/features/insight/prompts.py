"""Notes which prompt each turn serves, and which turns compact the history.

A prompt is known by the time at which its first turn started. None of its text is stored.
"""

import asyncio
import json
import re
import sqlite3
from weakref import WeakSet

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.util.bounded import remember
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange, Turn

# The prewarms and handshakes among this many rows of a session are counted with the turn that follows.
_MOST_PREPARATIONS = 5
_REMEMBERED = 1000
# Inside a JSON string every quote is escaped, so these match only the structure.
_FROM_USER = re.compile(rb'"role":\s*"user"')
_TOOL_CALL = b'call_id":'
_CODEX_COMPACTS = re.compile(r'request_kind\\?":\s*\\?"compact')


class Prompts:
    """Follows the turns of every session."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # For each session whose last turn broke off, a hash of the prompt that a retry would repeat.
        self._unanswered: dict[str, int] = {}
        self._read_for_title = WeakSet[Session]()

    def start(self) -> None:
        self._hub.hooks.turn_started.connect(self._started)
        self._hub.hooks.turn_ended.connect(self._ended)

    def _started(self, exchange: Exchange) -> None:
        session = self._hub.sessions.get(exchange.turn.session)
        if not session or session.attached or session.title or session in self._read_for_title:
            return
        if exchange.payload and exchange.turn.kind == "turn":
            self._read_for_title.add(session)
            self._hub.spawn(_give_title(session, exchange.payload), "prompts")

    def _ended(self, exchange: Exchange) -> None:
        turn = exchange.turn
        if not turn.session or turn.kind in ("prewarm", "handshake"):
            return
        compacts = self._compacts(exchange)
        opens = turn.kind == "turn" and not compacts and self._opens_prompt(turn, exchange.payload)
        self._hub.ledger.write(lambda db: _store(db, turn, opens=opens, compacts=compacts))

    def _compacts(self, exchange: Exchange) -> bool:
        turn = exchange.turn
        if turn.kind == "compaction":
            return True
        if turn.client == "codex" and exchange.payload:
            metadata = bytes(exchange.payload.members.get("client_metadata", b""))
            return _CODEX_COMPACTS.search(metadata.decode(errors="replace")) is not None
        session = self._hub.sessions.get(turn.session)
        return session is not None and session.is_compacting

    def _opens_prompt(self, turn: Turn, payload: Payload | None) -> bool:
        session_id = turn.session or ""
        retried = self._unanswered.pop(session_id, None)
        prompt = _new_prompt(payload) if payload else None
        if prompt is None:
            return False
        if turn.outcome in ("failed", "cut"):
            remember(self._unanswered, session_id, hash(prompt), _REMEMBERED)
        return hash(prompt) != retried


def _history_key(payload: Payload) -> str:
    return "messages" if "messages" in payload.members else "input"


def _new_prompt(payload: Payload) -> bytes | None:
    """The request from its last user message on. None if a tool call or its result comes after that."""
    history = bytes(payload.members.get(_history_key(payload), b""))
    if history.startswith(b'"'):
        return history
    after_tools = history.rfind(_TOOL_CALL) + 1
    starts = [match.start() for match in _FROM_USER.finditer(history, after_tools)]
    return history[starts[-1] :] if starts else None


async def _give_title(session: Session, payload: Payload) -> None:
    """Take the prompt of a client with no bridge from its request."""
    session.note_prompt(await asyncio.to_thread(_last_user_text, payload))


def _last_user_text(payload: Payload) -> str:
    for raw in reversed(payload.items(_history_key(payload))):
        match json.loads(bytes(raw)):
            case {
                "role": "user",
                "content": str(text) | [*_, {"text": str(text)}] | [{"text": str(text)}, *_],
            }:
                return text
    return ""


def _store(db: sqlite3.Connection, turn: Turn, *, opens: bool, compacts: bool) -> None:
    prompt_at = turn.started_at
    if not opens:
        query = """SELECT prompt_at FROM turns WHERE session = ? AND id < ?
            AND kind NOT IN ('prewarm', 'handshake') ORDER BY id DESC LIMIT 1"""
        before = db.execute(query, (turn.session, turn.id)).fetchone()
        if before and before[0]:
            prompt_at = before[0]
    db.execute(
        "UPDATE turns SET prompt_at = ?, is_compaction = ? WHERE id = ?", (prompt_at, compacts, turn.id)
    )
    db.execute(
        """UPDATE turns SET prompt_at = ? WHERE prompt_at IS NULL AND kind IN ('prewarm', 'handshake')
            AND id IN (SELECT id FROM turns WHERE session = ? AND id < ? ORDER BY id DESC LIMIT ?)""",
        (prompt_at, turn.session, turn.id, _MOST_PREPARATIONS),
    )
