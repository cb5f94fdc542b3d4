"""`pitap sessions`: each session with its cost, its context and its share of the quota."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app import session_list
from pitap.features.insight import labels, stats
from pitap.features.insight.selection import Selection
from pitap.features.quota.model import window_label
from pitap.store.tables import sessions
from pitap.store.tables.sessions import ListedSession
from pitap.util.columns import Fitted
from pitap.util.periods import Period
from pitap.util.text import format_duration

_DISPENSABLE = ("Model", ">Turns", "Kind", "Project", ">Context", ">Quota")
# The columns that always stay take about this much beside the name.
_OTHER_COLUMNS_WIDTH = 52
_NAME_WIDTHS = range(12, 37)
_PROJECT_WIDTH = 16
_MODEL_WIDTH = 20


@dataclass
class SessionReport:
    """The sessions, and the name of the quota window that their shares are of."""

    sessions: list[ListedSession]
    window: str | None = None


def read(
    db: sqlite3.Connection, running: Sequence[ListedSession], selection: Selection, limit: int
) -> SessionReport:
    """The running sessions, then the latest ended ones. Filters choose those that have a matching turn."""
    condition = selection.condition(db)
    if selection != Selection():
        running = [each for each in running if _has_turn(db, each.id, condition, selection)]
    latest = sessions.latest_first(db, condition, selection.parameters)
    result = SessionReport(session_list.read(db, running, latest, limit))
    _add_shares(db, result)
    return result


def _has_turn(db: sqlite3.Connection, session_id: str, condition: str, selection: Selection) -> bool:
    parameters = selection.parameters | {"running": session_id}
    return any(sessions.latest_first(db, f"session = :running AND {condition}", parameters))


def _add_shares(db: sqlite3.Connection, result: SessionReport) -> None:
    series = stats.choose_series(db, None, None)
    starts = [each.started_at for each in result.sessions if each.started_at]
    if not series or not starts:
        return
    shares = stats.quota_shares(db, "session", Selection(Period(min(starts))), series)
    if not shares:
        return
    result.window = window_label(series.seconds)
    for session in result.sessions:
        if session.id in shares.by_group:
            session.quota_percent = round(shares.by_group[session.id], 3)


def view(result: SessionReport, width: int, *, is_filtered: bool) -> RenderableType:
    if not result.sessions:
        return "No session has a matching turn." if is_filtered else labels.NO_TURNS
    now = time.time()
    rows = [cells(session, now, name_width(width - _OTHER_COLUMNS_WIDTH)) for session in result.sessions]
    headers = [header for header in rows[0] if any(row[header] not in ("", "-") for row in rows)]
    lines = [
        [Text(row[header], "" if session.state == "ended" else "bold") for header in headers]
        for session, row in zip(result.sessions, rows, strict=True)
    ]
    notes = ["`pitap pi --session ID` resumes a session of pi."]
    if any(session.cost_is_equivalent for session in result.sessions):
        notes.append("≈ includes subscription use at API prices.")
    if ">Quota" in headers:
        notes.append(f"Quota is an estimated share of one {result.window} Codex quota.")
    return Group(Fitted(headers, lines, _DISPENSABLE), "", *(Text(note, "dim") for note in notes))


def name_width(room: int) -> int:
    return min(max(room, _NAME_WIDTHS[0]), _NAME_WIDTHS[-1])


def cells(session: ListedSession, now: float, name_room: int) -> dict[str, str]:
    """A session's row by header, for this table and for `pitap top`."""
    return {
        "Session": labels.shortened(session.short_id, 36),
        "Name": labels.shortened(session.title or "", name_room),
        "Kind": labels.shortened(", ".join(session_list.marks(session)), 36),
        "Project": labels.shortened(labels.project_name(session.project), _PROJECT_WIDTH),
        "Model": labels.tail(session.model or "", _MODEL_WIDTH),
        "State": _state(session, now),
        ">Turns": f"{session.turns:,}",
        ">Context": labels.compact(session.context_tokens),
        ">Cost": labels.cost(session.cost_usd, session.cost_is_equivalent, session.cost_is_estimate),
        ">Quota": labels.share(session.quota_percent),
    }


def _state(session: ListedSession, now: float) -> str:
    if session.state == "working":
        return "working"
    largest_unit = format_duration(now - session.last_seen).split()[0]
    return f"{session.state} {largest_unit}"
