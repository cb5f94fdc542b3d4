"""Explains one turn: a cache miss, a stall or a failure, a change of transport or of model."""

import re

from pitap.app import models
from pitap.features.insight import cache_misses, failures
from pitap.features.insight.evidence import Context, Finding
from pitap.wire.turn import Turn


def explain(context: Context) -> list[Finding]:
    """All that there is to say of a turn, the most important first."""
    findings = (
        failures.explain(context),
        _transport(context),
        swapped_model(context.turn),
        cache_misses.explain(context),
    )
    return [finding for finding in findings if finding]


def swapped_model(turn: Turn) -> Finding | None:
    """Say so if another model answered than the one asked for."""
    if not turn.model or not turn.model_served:
        return None
    asked = turn.model.lower()
    served = turn.model_served.lower()
    is_snapshot = re.fullmatch(rf"{re.escape(asked)}-\d{{4}}(-\d\d-\d\d)?", served)
    # An alias stands for whichever model OpenAI puts behind it.
    if is_snapshot or asked.endswith("-latest") or models.family(asked) == models.family(served):
        return None
    return Finding(
        "model",
        "other_model",
        f"OpenAI answered with {turn.model_served}, although {turn.model} was asked for.",
        details={"asked": turn.model, "served": turn.model_served},
        advice="If the model matters for this answer, ask again later.",
    )


def _transport(context: Context) -> Finding | None:
    turn = context.turn
    before = context.before
    if before and _falls_back(before, turn):
        cause = f"turn {before.id} was on a WebSocket ({before.outcome})"
        if before.kind == "handshake":
            cause = f"the WebSocket was refused ({before.status or before.error}, row {before.id})"
        text = f"This turn fell back to SSE: {cause}."
    elif context.after and _falls_back(turn, context.after) and turn.outcome != "completed":
        text = f"The session then fell back to SSE, in turn {context.after.id}."
    else:
        return None
    return Finding("transport", "sse_fallback", f"{text} Over SSE, each turn uploads the whole context.")


def _falls_back(earlier: Turn, later: Turn) -> bool:
    return (earlier.transport, later.transport) == ("websocket", "sse") and earlier.host == later.host
