"""What `pitap top` draws."""

import sqlite3
import time
from typing import Any

from pitap.app.action import Call, Reply, action
from pitap.app.actions.tier import describe, recent_sessions, session_state
from pitap.app.prices.notes import PRICED_TIERS, price_note
from pitap.app.session import Session
from pitap.app.tiers.names import tier_of
from pitap.app.tiers.tiering import Tiering
from pitap.features.insight import diagnosis, reports, tables, tally
from pitap.features.insight.observer import Observer
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import MAIN
from pitap.features.quota.service import Quota
from pitap.store.tables import turns
from pitap.util import periods
from pitap.wire.tracker import estimated_tokens

_TURNS = 60


@action
async def snapshot(call: Call, *, seen: str | None = None) -> Reply:
    """`seen` is the `version` of the history that the caller has; an unchanged one is left out."""
    hub, settings, now = call.hub, call.settings, time.time()
    await hub.service(Observer).catch_up()
    data = {
        "now": now,
        "daemon": hub.daemon is not None,
        "tier": describe(hub.service(Tiering).choice(None, call.folder)).plain,
        "price_notes": {tier: price_note(tier, settings) for tier in PRICED_TIERS},
        "budget": await hub.hooks.held_back(settings),
        "sessions": [_session(call, session, now) for session in recent_sessions(call)],
        "windows": await _windows(call, now),
        "history": await hub.ledger.read(lambda db: _history(db, seen, now)),
    }
    return Reply(data, lambda: "")


def _session(call: Call, session: Session, now: float) -> dict[str, Any]:
    exchange = session.in_flight
    in_flight = exchange and {
        "seconds": now - exchange.turn.started_at,
        "ttft_ms": exchange.turn.ttft_ms,
        "tokens": estimated_tokens(exchange.streamed_chars),
    }
    project = session.project and str(session.project)
    return session_state(call, session) | {
        "project": project,
        "last_seen": session.last_seen,
        "in_flight": in_flight,
    }


async def _windows(call: Call, now: float) -> list[dict[str, Any]]:
    quota, forecasts = call.hub.service(Quota), call.hub.service(Forecasts)
    await quota.restore()
    account = next(iter(quota.accounts()), "")
    reading = quota.latest(account)
    if not reading or not (main := reading.main):
        return []
    windows = []
    for window in main.windows:
        if main.lapsed(window, now):
            continue
        cycle = await forecasts.cycle(account, MAIN, window.seconds)
        forecast = await forecasts.of(account, MAIN, window.seconds)
        # Of equal readings in a row the first and last are enough to draw.
        points = cycle.points if cycle else []
        corners = [
            (point.at, 100 - point.used)
            for index, point in enumerate(points)
            if index in (0, len(points) - 1) or points[index - 1].used != points[index + 1].used
        ]
        windows.append(
            {
                "label": window.label,
                "left": 0 if main.exhausted(window) else window.left_percent,
                "seconds": window.seconds,
                "reset_at": window.reset_at,
                "read_at": main.at,
                "points": corners,
                "forecast": forecast,
            }
        )
    return windows


def _history(db: sqlite3.Connection, seen: str | None, now: float) -> dict[str, Any] | None:
    today = periods.day_of(now)
    latest = db.execute("SELECT (SELECT max(id) FROM turns), (SELECT max(turn_id) FROM evidence)").fetchone()
    version = f"{today.since} {latest[0]} {latest[1]}"
    if version == seen:
        return None
    recent = [
        {
            "turn": turn,
            "tier": tier_of(turn.tier_sent) or turn.tier_sent,
            "problems": [one for one in diagnosis.explain(tables.context(db, turn)) if one.problem],
        }
        for turn in turns.select(db, "ORDER BY id DESC LIMIT ?", _TURNS)
    ]
    total = tally.total(reports.tallies(db, "day", today).values()).summary()
    return {"version": version, "turns": recent, "today": total}
