"""What `pitap why` prints. `pitap top` shows the same."""

import time

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.core.insight import labels
from pitap.core.insight.diagnosis import Finding
from pitap.core.insight.labels import seconds
from pitap.core.insight.periods import soon
from pitap.core.render import facts
from pitap.core.text import format_count, format_dollars
from pitap.core.tiers import tier_of
from pitap.core.turn import Turn


def view(turn: Turn, findings: list[Finding]) -> RenderableType:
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
    for finding in findings:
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
        parts.append(f"{format_dollars(turn.cost_usd)}{' at API prices' if turn.cost_is_equivalent else ''}")
    return ", ".join(parts)
