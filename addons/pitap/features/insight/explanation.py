"""What `pitap why` prints. `pitap top` shows the same."""

import sqlite3
import time
from dataclasses import dataclass, field

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.tiers.names import tier_name
from pitap.features.insight import diagnosis, labels, tables
from pitap.features.insight.evidence import Finding
from pitap.features.insight.labels import seconds
from pitap.store.tables import turns
from pitap.util.periods import soon
from pitap.util.render import diff_lines, facts
from pitap.util.text import format_count, format_dollars
from pitap.wire.turn import Turn

_MOST_QUOTED_LINES = 6


@dataclass
class Explanation:
    """What there is to say of a turn, or of a request that pitap refused."""

    turn: Turn | None
    findings: list[Finding]
    # The lines that changed where the cached prefix broke, while the session's texts are kept.
    changed_lines: list[str] = field(default_factory=list)


def read(db: sqlite3.Connection, turn_id: int | None, session: str | None = None) -> Explanation:
    """Explain a turn. Without an id, the last request: the session's, if one is given."""
    turn = turns.chosen(db, turn_id, session)
    refusal = None if turn_id else tables.last_refusal(db, session)
    if refusal and (not turn or refusal.at > turn.started_at):
        return Explanation(None, [_refused(refusal)])
    if not turn:
        return Explanation(None, [])
    return Explanation(turn, diagnosis.explain(tables.context(db, turn)))


def _refused(refusal: tables.Refusal) -> Finding:
    return Finding(
        "outcome",
        "refused",
        refusal.message.removeprefix("pitap: "),
        details={"at": refusal.at, "session": refusal.session or None},
        advice="`pitap budget` shows your limits, and `pitap budget lift` lets you go on.",
    )


def view(explanation: Explanation) -> RenderableType:
    """The findings, and at the end what to do."""
    turn = explanation.turn
    findings = explanation.findings
    rows: list[tuple[str, RenderableType]] = []
    if turn:
        heading = _heading(turn)
        rows.append(("Result", _result(turn)))
    elif findings:
        when = soon(findings[0].details["at"], time.time())
        heading = Text.assemble(("Not sent", "bold"), f"  {when} · pitap stopped the last request")
    else:
        return "No turn to explain yet. Send a prompt in `pitap pi`, then ask again."
    for finding in findings:
        label = "Cause" if finding.topic == "outcome" else finding.topic.title()
        rows.append((label, Text(finding.text, "yellow" if finding.problem else "")))
    advice = [finding.advice for finding in findings if finding.advice]
    if turn and explanation.changed_lines:
        rows.append(("Changed", diff_lines(explanation.changed_lines, _MOST_QUOTED_LINES)))
        advice.append(f"`pitap diff {turn.id}` shows the whole change.")
    rows.append(("What to do", " ".join(advice) or "Nothing: this turn needs no action."))
    return Group(heading, facts(rows))


def _heading(turn: Turn) -> Text:
    what = f"Turn {turn.id}" if turn.kind == "turn" else f"Row {turn.id} ({turn.kind})"
    when = soon(turn.started_at, time.time())
    setup = [when, turn.model, tier_name(turn.tier_sent), turn.effort, turn.transport]
    if turn.session:
        setup.append(f"session {labels.session(turn.session)} {labels.project_name(turn.project)}".strip())
    return Text.assemble((what, "bold"), "  ", " · ".join(filter(None, setup)))


def _result(turn: Turn) -> str:
    parts = [str(turn.outcome)]
    if turn.duration_ms is not None:
        parts[0] += f" after {seconds(turn.duration_ms)}"
    if turn.ttft_ms is not None and turn.outcome != "failed":
        parts.append(f"first response after {seconds(turn.ttft_ms)}")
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
