"""What `pitap why` prints. `pitap top` shows the same."""

import sqlite3
import time
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.tiers.names import tier_of
from pitap.features.insight import diagnosis, labels, tables
from pitap.features.insight.evidence import Finding
from pitap.features.insight.labels import seconds
from pitap.store.tables import turns
from pitap.util.errors import PitapError
from pitap.util.periods import soon
from pitap.util.render import facts
from pitap.util.text import format_count, format_dollars
from pitap.wire.turn import Turn


@dataclass(frozen=True)
class Explanation:
    turn: Turn | None
    findings: list[Finding]


def read(db: sqlite3.Connection, turn_id: int | None, session: str | None = None) -> Explanation:
    """Without an id, of the last turn: the session's, if one is given."""
    if turn_id:
        if not (found := turns.select(db, "WHERE id = ?", turn_id)):
            raise PitapError(f"There is no turn {turn_id}. `pitap log` lists the turns with their numbers.")
    elif session:
        found = turns.select(db, "WHERE session = ? AND kind = 'turn' ORDER BY id DESC LIMIT 1", session)
    else:
        found = turns.select(db, "WHERE kind = 'turn' ORDER BY id DESC LIMIT 1")
    if not found:
        return Explanation(None, [])
    return Explanation(found[0], diagnosis.explain(tables.context(db, found[0])))


def view(explanation: Explanation) -> RenderableType:
    if (turn := explanation.turn) is None:
        return "No turn to explain yet. Send a prompt in `pitap pi`, then ask again."
    what = f"Turn {turn.id}" if turn.kind == "turn" else f"Row {turn.id} ({turn.kind})"
    setup = [
        soon(turn.started_at, time.time()),
        turn.model,
        tier_of(turn.tier_sent),
        turn.effort,
        turn.transport,
    ]
    if turn.session:
        setup.append(f"session {labels.session(turn.session)} {labels.project_name(turn.project)}".strip())
    rows: list[tuple[str, RenderableType]] = [("Result", _result(turn))]
    for finding in explanation.findings:
        label = "Cause" if finding.topic == "outcome" else finding.topic.title()
        rows.append((label, Text(finding.text, "yellow" if finding.problem else "")))
    return Group(Text.assemble((what, "bold"), "  ", " · ".join(filter(None, setup))), facts(rows))


def _result(turn: Turn) -> str:
    parts = [str(turn.outcome)]
    if turn.duration_ms is not None:
        parts[0] += f" after {seconds(turn.duration_ms)}"
    if turn.ttft_ms is not None:
        parts.append(f"TTFT {seconds(turn.ttft_ms)}")
    if turn.output_tokens is not None:
        parts.append(f"{format_count(turn.output_tokens)} tokens out")
    if turn.cost_usd is not None:
        cost = format_dollars(turn.cost_usd)
        if turn.cost_is_estimate:
            cost = f"an estimated {cost}"
        if turn.cost_is_equivalent:
            cost += " at API prices"
        parts.append(cost)
    return ", ".join(parts)
