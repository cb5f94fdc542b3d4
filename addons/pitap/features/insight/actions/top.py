"""What `pitap top` draws."""

import sqlite3
import time

from msgspec.structs import asdict

from pitap.app import session_list
from pitap.app.action import Call, Reply, action
from pitap.app.actions.tier import describe, session_state
from pitap.app.prices.notes import PRICED_TIERS, price_note
from pitap.app.session import Session
from pitap.app.tiers.names import tier_of
from pitap.app.tiers.tiering import Tiering
from pitap.features.insight import diagnosis, reports, tables, tally
from pitap.features.insight.observer import Observer
from pitap.features.insight.selection import Selection
from pitap.features.insight.snapshot import History, InFlight, LiveSession, QuotaWindow, RecentTurn, Snapshot
from pitap.features.quota.cycles import Point
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import MAIN
from pitap.features.quota.service import Quota
from pitap.store.tables import turns
from pitap.util import periods
from pitap.wire.tracker import estimated_tokens
from pitap.wire.turn import Turn

_TURNS = 60


@action
async def snapshot(call: Call, *, seen: str | None = None) -> Reply[Snapshot]:
    """`seen` is the `version` of the history that the caller has; an unchanged one is left out."""
    hub = call.hub
    now = time.time()
    await hub.service(Observer).catch_up()
    data = Snapshot(
        now=now,
        daemon=hub.daemon is not None,
        tier=describe(hub.service(Tiering).choice(None, call.folder)).plain,
        price_notes={tier: price_note(tier, call.settings) for tier in PRICED_TIERS},
        budget=await hub.hooks.held_back(call.settings),
        sessions=[_live_session(call, session, now) for session in hub.sessions.running()],
        running=session_list.running(hub),
        windows=await _windows(call, now),
        history=await hub.ledger.read(lambda db: _history(db, seen, now)),
    )
    return Reply(data, lambda: "")


def _live_session(call: Call, session: Session, now: float) -> LiveSession:
    in_flight = None
    if session.in_flight:
        turn = session.in_flight.turn
        tokens = estimated_tokens(session.in_flight.streamed_chars)
        in_flight = InFlight(now - turn.started_at, turn.ttft_ms, tokens)
    return LiveSession(
        **asdict(session_state(call, session)),
        project=str(session.project) if session.project else None,
        last_seen=session.last_seen,
        in_flight=in_flight,
    )


async def _windows(call: Call, now: float) -> list[QuotaWindow]:
    quota = call.hub.service(Quota)
    forecasts = call.hub.service(Forecasts)
    await quota.restore()
    account = next(iter(quota.accounts()), "")
    reading = quota.latest(account)
    main = reading.main if reading else None
    if not main:
        return []
    windows = []
    for window in main.windows:
        if main.lapsed(window, now):
            continue
        cycle = await forecasts.cycle(account, MAIN, window.seconds)
        windows.append(
            QuotaWindow(
                label=window.label,
                left=0 if main.exhausted(window) else window.left_percent,
                seconds=window.seconds,
                reset_at=window.reset_at,
                read_at=main.at,
                points=_corners(cycle.points) if cycle else [],
                forecast=await forecasts.of(account, MAIN, window.seconds),
            )
        )
    return windows


def _corners(points: list[Point]) -> list[tuple[float, float]]:
    """Of equal readings in a row, the first and the last are enough to draw."""
    return [
        (point.at, 100 - point.used)
        for index, point in enumerate(points)
        if index in (0, len(points) - 1) or points[index - 1].used != points[index + 1].used
    ]


def _history(db: sqlite3.Connection, seen: str | None, now: float) -> History | None:
    today = periods.day_of(now)
    latest = db.execute(
        """SELECT (SELECT max(id) FROM turns), (SELECT max(turn_id) FROM evidence),
            (SELECT max(rowid) FROM imported_turns)"""
    ).fetchone()
    version = " ".join(map(str, [today.since, *latest]))
    if version == seen:
        return None
    recent = [_recent_turn(db, turn) for turn in turns.select(db, "ORDER BY id DESC LIMIT ?", _TURNS)]
    total = tally.total(reports.tallies(db, "day", Selection(today)).values())
    return History(version, recent, total.summary())


def _recent_turn(db: sqlite3.Connection, turn: Turn) -> RecentTurn:
    findings = diagnosis.explain(tables.context(db, turn))
    problems = [finding for finding in findings if finding.problem]
    return RecentTurn(turn, tier_of(turn.tier_sent) or turn.tier_sent, problems)
