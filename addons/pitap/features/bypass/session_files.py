"""Finds pi sessions whose latest answer from OpenAI is in pi's own file, but not in the ledger."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from pitap.app.hub import Hub
from pitap.util.session_names import short_id
from pitap.util.text import one_line

REMEDY = (
    "Start pi with `pitap pi`, and a program on its SDK with `pitap run`. "
    "`pitap install` covers both, unless they load no extensions."
)
_RECENT_SECONDS = 3600
# A session at rest ends with an answer, and few are this long.
_TAIL_BYTES = 512 * 1024
_PROVIDERS = ("openai", "openai-codex")
# In JSON, the same text inside a string has its quotes escaped.
_ANSWER_MARK = b'"role":"assistant"'


class MissedSession(msgspec.Struct):
    """A session that went round pitap, and when it last made a request."""

    session: str
    project: str
    at: float


class _Header(msgspec.Struct):
    id: str
    cwd: str
    timestamp: datetime


class _Answer(msgspec.Struct, rename="camel"):
    provider: str
    stop_reason: str
    # When pi began the request, in milliseconds.
    timestamp: float


class _Entry(msgspec.Struct):
    message: _Answer


async def missed_sessions(hub: Hub, agent_dir: Path) -> list[MissedSession]:
    """Those of the last hour, the latest first."""
    since = time.time() - _RECENT_SECONDS
    recent = await asyncio.to_thread(list, _recent_sessions(agent_dir, since))
    if not recent:
        return []
    missed = await hub.ledger.read(lambda db: [each for each in recent if not _is_recorded(db, each)])
    return sorted(missed, key=lambda each: each.at, reverse=True)


def describe(missed: list[MissedSession]) -> str:
    latest = one_line(f"{short_id(missed[0].session)} in {missed[0].project}")
    effect = "went round pitap in the last hour, with no tier, record or budget"
    if len(missed) == 1:
        return f"The pi session {latest} {effect}."
    return f"{len(missed)} pi sessions {effect}. The latest is {latest}."


def _is_recorded(db: sqlite3.Connection, session: MissedSession) -> bool:
    # A request reaches the proxy after pi has noted its time. The second is for rounding.
    query = "SELECT 1 FROM turns WHERE session = ? AND started_at > ? - 1"
    return db.execute(query, (session.session, session.at)).fetchone() is not None


def _recent_sessions(agent_dir: Path, since: float) -> Iterator[MissedSession]:
    for path in agent_dir.glob("sessions/*/*.jsonl"):
        # pi may be writing or deleting the file, and another program may have written it.
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if path.stat().st_mtime < since:
                continue
            session = _latest_use_of_openai(path)
            if session and session.at > since:
                yield session


def _latest_use_of_openai(path: Path) -> MissedSession | None:
    with path.open("rb") as file:
        header = msgspec.json.decode(file.readline(), type=_Header)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        answers = [line for line in file if _ANSWER_MARK in line]
    if not answers:
        return None
    answer = msgspec.json.decode(answers[-1], type=_Entry).message
    if answer.provider not in _PROVIDERS or answer.stop_reason in ("error", "aborted"):
        return None
    asked_at = answer.timestamp / 1000
    # A fork starts with copies of another session's answers.
    if asked_at < header.timestamp.timestamp():
        return None
    return MissedSession(header.id, header.cwd, asked_at)
