"""The latest turns."""

import sqlite3
from datetime import datetime

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.core.render import table
from pitap.core.text import format_count, format_dollars
from pitap.core.turn import Turn
from pitap.store.tables import turns

_STYLES = {"completed": "", "cancelled": "dim", "incomplete": "yellow"}


@action
async def show(call: Call, *, limit: int = 20, session: str | None = None) -> Reply:
    def latest(db: sqlite3.Connection) -> list[Turn]:
        where = (
            "WHERE ?2 IN (substr(session, 1, length(?2)), substr(session, -length(?2)))" if session else ""
        )
        order = "ORDER BY started_at DESC, id DESC LIMIT ?1"
        return turns.select(db, f"{where} {order}", limit or -1, *filter(None, [session]))[::-1]

    found = await call.hub.ledger.read(latest)
    return Reply(found, lambda: _view(found))


def _view(found: list[Turn]) -> RenderableType:
    if not found:
        return "No turns yet. Start pi with `pitap pi`, and they appear here."
    listing = table(
        ">#", "Time", "Model", "Tier", "Outcome", ">In", ">Cached", ">Out", ">Cost", ">TTFT", ">Tok/s"
    )
    today = datetime.now().astimezone().date()
    for turn in found:
        started = datetime.fromtimestamp(turn.started_at).astimezone()
        listing.add_row(
            str(turn.id),
            f"{started:%H:%M:%S}" if started.date() == today else f"{started:%m-%d %H:%M}",
            (turn.model or "?") if turn.kind == "turn" else turn.kind,
            turn.tier_sent or "-",
            Text(turn.outcome or "?", _STYLES.get(turn.outcome or "", "red")),
            format_count(turn.input_tokens),
            format_count(turn.cached_tokens),
            format_count(turn.output_tokens),
            "≈" * _equivalent(turn) + format_dollars(turn.cost_usd),
            "?" if turn.ttft_ms is None else f"{turn.ttft_ms:,.0f}ms",
            "~" * turn.speed_is_estimate + format_count(turn.tokens_per_second),
        )
    notes = ["≈ what the API would charge; a subscription is not billed this"] * any(map(_equivalent, found))
    notes += ["~ estimated from the length of the text"] * any(turn.speed_is_estimate for turn in found)
    return Group(listing, *(Text(note, "dim") for note in notes))


def _equivalent(turn: Turn) -> bool:
    return turn.cost_is_equivalent and turn.cost_usd is not None
