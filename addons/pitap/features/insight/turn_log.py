"""The latest turns, read from the ledger and drawn as `pitap log`."""

import sqlite3
from datetime import date, datetime

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.store.tables import turns
from pitap.util.columns import Fitted
from pitap.util.text import format_count, format_dollars
from pitap.wire.turn import Turn

_STYLES = {"completed": "", "cancelled": "dim", "incomplete": "yellow"}
_EMPTY = "No turns yet. Start pi with `pitap pi`, and they appear here."
# The columns that a narrow terminal loses, in this order.
_DISPENSABLE = (">Cached", ">TTFT", ">Tok/s", "Time", ">In")


def read(db: sqlite3.Connection, limit: int, session: str | None) -> list[Turn]:
    """Oldest first. A limit of 0 is all."""
    where = "WHERE ?2 IN (substr(session, 1, length(?2)), substr(session, -length(?2)))" if session else ""
    limit = limit if 0 < limit < 2**63 else -1
    return turns.select(db, f"{where} ORDER BY id DESC LIMIT ?1", limit, *filter(None, [session]))[::-1]


def view(found: list[Turn], session: str | None) -> RenderableType:
    if not found:
        return f"No turn is of a session that matches {session!r}." if session else _EMPTY
    today = datetime.now().astimezone().date()
    rows = [_cells(turn, today) for turn in found]
    parts: list[RenderableType] = [Fitted([*rows[0]], [[*row.values()] for row in rows], _DISPENSABLE)]
    if any(map(_equivalent, found)):
        parts.append(Text("≈ what the API would charge; a subscription pays with quota, then credits", "dim"))
    if any(turn.speed_is_estimate for turn in found):
        parts.append(Text("~ a speed estimated from the length of the text", "dim"))
    if any(turn.cost_is_estimate for turn in found):
        parts.append(Text("~$ a cost estimated from the length of the text, as no usage arrived", "dim"))
    return Group(*parts)


def _cells(turn: Turn, today: date) -> dict[str, str | Text]:
    started = datetime.fromtimestamp(turn.started_at).astimezone()
    return {
        ">#": str(turn.id),
        "Time": f"{started:%H:%M:%S}" if started.date() == today else f"{started:%m-%d %H:%M}",
        "Model": (turn.model or "?") if turn.kind == "turn" else turn.kind,
        "Tier": turn.tier_sent or "-",
        "Outcome": Text(turn.outcome or "?", _STYLES.get(turn.outcome or "", "red")),
        ">In": format_count(turn.input_tokens),
        ">Cached": format_count(turn.cached_tokens),
        ">Out": format_count(turn.output_tokens),
        ">Cost": "≈" * _equivalent(turn) + "~" * turn.cost_is_estimate + format_dollars(turn.cost_usd),
        ">TTFT": "?" if turn.ttft_ms is None else f"{turn.ttft_ms:,.0f}ms",
        ">Tok/s": "~" * turn.speed_is_estimate + format_count(turn.tokens_per_second),
    }


def _equivalent(turn: Turn) -> bool:
    return turn.cost_is_equivalent and turn.cost_usd is not None
