"""What pitap did to recent requests."""

import asyncio
from datetime import datetime
from typing import Any

import msgspec
from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.turns import Turns
from pitap.util.errors import PitapError
from pitap.util.render import facts
from pitap.wire import redact
from pitap.wire.hosts import LOGIN_NAMES
from pitap.wire.turn import Exchange


@action
async def show(call: Call, *, turn: int | None = None, limit: int = 1, whole: bool = False) -> Reply:
    """The data is a list, oldest first."""
    hub = call.hub
    if not hub.daemon:
        raise PitapError("Payloads live in the daemon's memory, and it is not running. Try `pitap log`.")
    # A turn gets its id when it is stored.
    await hub.ledger.settle()
    recent = [one for one in hub.service(Turns).recent if turn in (None, one.turn.id)]
    if call.session:
        recent = [one for one in recent if one.turn.session == call.session.id]
    if turn is not None and not recent:
        raise PitapError(
            f"Turn {turn} is not in memory. Only the latest are: see the setting history.payloads."
        )
    recent = recent[-limit:]
    data = await asyncio.to_thread(lambda: [_data(one, whole, hub.secrets) for one in recent])
    if not recent:
        return Reply(data, lambda: "No request is in memory. `pitap log` lists earlier turns.")
    return Reply(data, lambda: Group(*map(_view, recent, data, strict=True)))


def _data(exchange: Exchange, whole: bool, secrets: list[str]) -> dict[str, Any]:
    turn = exchange.turn
    data = {name: getattr(turn, name) for name in ("id", "started_at", "session", "client", "login", "model")}
    data |= {
        name: getattr(turn, name) for name in ("transport", "tier_requested", "tier_sent", "tier_echoed")
    }
    data |= {
        "outcome": turn.outcome,
        "error": turn.error,
        "url": exchange.url,
        "changes": exchange.changes,
        "notes": exchange.notes,
    }
    if whole:
        data["headers"] = exchange.request_headers
        data["payload"] = exchange.payload and msgspec.Raw(
            redact.body(exchange.payload.body, secrets).decode(errors="replace")
        )
    return data


def _view(exchange: Exchange, data: dict[str, Any]) -> RenderableType:
    turn = exchange.turn
    started = datetime.fromtimestamp(turn.started_at).astimezone()
    heading = [
        f"{started:%H:%M:%S}",
        turn.client,
        turn.model,
        LOGIN_NAMES[exchange.origin.login],
        turn.transport,
        turn.outcome or "in flight",
        turn.error,
    ]
    tiers = (turn.tier_requested or "-", turn.tier_sent or "nothing", turn.tier_echoed or "nothing")
    rows: list[tuple[str, RenderableType]] = [
        (f"Turn {turn.id or ''}", " · ".join(filter(None, heading))),
        ("Tier", "requested {}, sent {}, echoed {}".format(*tiers)),
        *(("Changed", Text(str(change), "green")) for change in exchange.changes),
        *(("Note" if exchange.changes else "Unchanged", note) for note in exchange.notes),
    ]
    if "payload" not in data:
        return Group(facts(rows), "")
    if data["payload"] is None:
        return Group(facts(rows), "The payload was not kept: it was unreadable or too large.", "")
    # Not wrapped or measured: a payload can be megabytes.
    return Group(facts(rows), Segments([Segment(_indented(data["payload"]) + "\n\n")]))


def _indented(raw: msgspec.Raw) -> str:
    try:
        return msgspec.json.format(bytes(raw)).decode()
    except msgspec.DecodeError:
        return bytes(raw).decode()
