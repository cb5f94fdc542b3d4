"""`pitap why`."""

import sqlite3
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from pitap.app.action import Call, Reply, action
from pitap.app.insight.observer import Observer
from pitap.core.errors import PitapError
from pitap.core.insight import diagnosis
from pitap.core.insight.evidence import Context
from pitap.store.tables import evidence, turns

if TYPE_CHECKING:
    from rich.console import RenderableType


@action
async def explain(call: Call, *, turn: Annotated[int, Field(ge=1, lt=2**63)] | None = None) -> Reply:
    """Explain a turn: by default the last one, which for a slash command is its session's."""
    session = call.session.id if call.session else None

    def read(db: sqlite3.Connection) -> Context | None:
        if turn:
            found = turns.select(db, "WHERE id = ?", turn)
        elif session:
            found = turns.select(db, "WHERE session = ? AND kind = 'turn' ORDER BY id DESC LIMIT 1", session)
        else:
            found = turns.select(db, "WHERE kind = 'turn' ORDER BY id DESC LIMIT 1")
        return evidence.context(db, found[0]) if found else None

    await call.hub.service(Observer).catch_up()
    context = await call.hub.ledger.read(read)
    if context is None and turn:
        raise PitapError(f"There is no turn {turn}. `pitap log` lists the turns with their numbers.")
    if context is None:
        advice = "Send a prompt" if session else "Work in `pitap pi`"
        return Reply(
            {"turn": None, "findings": []}, lambda: f"No turn to explain yet. {advice}, then ask again."
        )
    findings = diagnosis.explain(context, call.settings)

    def view() -> "RenderableType":
        from pitap.app.insight import explanation

        return explanation.view(context.turn, findings)

    return Reply({"turn": context.turn, "findings": findings}, view)
