"""Explains one turn: a cache miss, a stall or a failure, a change of transport or of model."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from pitap.app import models
from pitap.app.tiers.names import tier_of
from pitap.features.insight.evidence import Context, Difference, Evidence
from pitap.features.insight.labels import seconds
from pitap.util.text import format_count, format_dollars, format_duration
from pitap.wire.hosts import LOGIN_NAMES
from pitap.wire.turn import DAEMON_KILLED, Turn

# OpenAI caches nothing shorter, and a hit can fall short of the whole prefix by less than this.
CACHE_MINIMUM = 1024
# The shortest time for which OpenAI says it keeps a prefix.
IDLE_SECONDS = 300
STALL_SECONDS = 30
_CLOSERS = {"server": "OpenAI's side", "client": "The client", "proxy": "pitap"}
_CLOSE_CODES = {
    1000: "normal closure",
    1001: "going away",
    1006: "dropped with no close frame",
    1008: "policy violation",
    1009: "message too big",
    1011: "server error",
    1012: "service restart",
    1013: "try again later",
}


@dataclass(frozen=True)
class Finding:
    topic: Literal["outcome", "transport", "model", "cache"]
    # A fixed word for scripts.
    cause: str
    text: str
    problem: bool = True
    details: dict[str, Any] = field(default_factory=dict)


def explain(context: Context) -> list[Finding]:
    turn = context.turn
    findings = _outcome(turn), _transport(context), swapped_model(turn), _cache(context)
    return [finding for finding in findings if finding]


def swapped_model(turn: Turn) -> Finding | None:
    if not turn.model or not turn.model_served:
        return None
    asked, served = turn.model.lower(), turn.model_served.lower()
    snapshot = re.fullmatch(rf"{re.escape(asked)}-\d{{4}}(-\d\d-\d\d)?", served)
    # An alias stands for whichever model OpenAI puts behind it.
    if snapshot or asked.endswith("-latest") or models.family(asked) == models.family(served):
        return None
    text = f"OpenAI answered with {turn.model_served}, although {turn.model} was asked for."
    return Finding("model", "other_model", text, details={"asked": turn.model, "served": turn.model_served})


def _outcome(turn: Turn) -> Finding | None:
    stalled = (turn.silence_ms or 0) >= STALL_SECONDS * 1000
    if turn.outcome == "completed" and not stalled:
        return None
    code = f" ({turn.error})" if turn.error else ""
    if turn.outcome == "completed":
        text = "The answer stalled, then completed."
    elif turn.error == DAEMON_KILLED:
        text = "The daemon was killed, or the machine went down. How far the answer had come is unknown."
    elif turn.closed_by == "proxy" and turn.error:
        text = f"pitap could not connect to OpenAI{code}. `pitap doctor` checks the route."
    elif turn.closed_by:
        meaning = _CLOSE_CODES.get(turn.close_code or 0)
        close = (
            f", with code {turn.close_code}{f' ({meaning})' if meaning else ''}" if turn.close_code else ""
        )
        text = f"{_CLOSERS[turn.closed_by]} closed the connection early{close}{code}."
    elif turn.status and turn.status >= 400:
        text = f"The request was rejected with status {turn.status}{code}."
    else:
        text = f"OpenAI reported the answer as {turn.outcome}{code}."
    if turn.outcome != "completed" and turn.error != DAEMON_KILLED:
        last = f"The last event was {turn.last_event or 'unnamed'} (number {turn.events:,})."
        text += f" {last if turn.events else 'No event arrived.'}"
    if turn.silence_ms is not None:
        text += f" The longest silence was {seconds(turn.silence_ms)}."
    details = {
        key: getattr(turn, key)
        for key in ("closed_by", "close_code", "status", "error", "last_event", "silence_ms")
    }
    return Finding(
        "outcome", "stall" if turn.outcome == "completed" else str(turn.outcome), text, True, details
    )


def _transport(context: Context) -> Finding | None:
    turn, before, after = context.turn, context.before, context.after
    lasting = (
        " pi stays on SSE for the rest of the session."
        if (turn.client, turn.login) == ("pi", "codex")
        else ""
    )
    if before and _falls_back(before, turn):
        if before.kind == "handshake":
            cause = f"the WebSocket was refused ({before.status or before.error}, row {before.id})"
        else:
            cause = f"turn {before.id} was on a WebSocket ({before.outcome})"
        text = f"This turn fell back to SSE: {cause}."
    elif after and _falls_back(turn, after) and turn.outcome != "completed":
        text = f"The client then fell back to SSE, in turn {after.id}."
    else:
        return None
    return Finding("transport", "sse_fallback", text + lasting)


def _falls_back(earlier: Turn, later: Turn) -> bool:
    return (earlier.transport, later.transport) == ("websocket", "sse") and earlier.host == later.host


def _cache(context: Context) -> Finding | None:
    turn, baseline = context.turn, context.baseline
    if turn.input_tokens is None or turn.kind not in ("turn", "prewarm"):
        return None
    if turn.cached_tokens is None:
        return Finding("cache", "unreported", "The answer did not say how many tokens were cached.", False)
    served = (
        f"{format_count(turn.cached_tokens)} of {format_count(turn.input_tokens)} input tokens were cached."
    )
    if context.evidence and context.evidence.aside:
        text = f"{served} This request stands apart from the conversation, as a summary for compaction does."
        return Finding("cache", "aside", text, False)
    if baseline is None or not baseline.input_tokens:
        return Finding("cache", "first", f"{served} It is the first request seen of its session.", False)
    reusable = min(baseline.input_tokens, turn.input_tokens)
    if reusable < CACHE_MINIMUM:
        text = f"{served} OpenAI caches no prefix under {CACHE_MINIMUM:,} tokens."
        return Finding("cache", "too_short", text, False)
    lost = reusable - turn.cached_tokens
    if lost < CACHE_MINIMUM:
        return Finding("cache", "hit", f"A hit: {served}", False)
    (cause, reason), *others = _causes(context, baseline)
    dollars = _cost_of(lost, turn, context.evidence)
    difference = context.evidence.difference if context.evidence else None
    item = difference.item if difference else None
    # What was cut out of the history, or rewritten, could not have been reused in any case.
    bound = "Up to" if cause == "history" or turn.input_tokens < baseline.input_tokens else "About"
    text = f"A miss: {reason}. {served} {bound} {format_count(lost)} were lost"
    if dollars is not None:
        text += f", worth {format_dollars(dollars)}{' at API prices' if turn.cost_is_equivalent else ''}"
    text += f". Compared with turn {baseline.id}."
    if others:
        text += f" Also: {'; '.join(reason for _, reason in others)}."
    details = {"previous_turn": baseline.id, "lost_tokens": lost, "lost_usd": dollars, "item": item}
    return Finding("cache", cause, text, True, details | {"also": [cause for cause, _ in others]})


def _causes(context: Context, baseline: Turn) -> list[tuple[str, str]]:
    """Everything that differs, with what comes first in the cache's key first. Never empty."""
    turn, evidence = context.turn, context.evidence or Evidence()
    difference = evidence.difference or Difference(history_known=False)
    idle = turn.started_at - baseline.started_at - (baseline.duration_ms or 0) / 1000
    logins = [LOGIN_NAMES[one.login] if one.login else None for one in (baseline, turn)]
    candidates = {
        "model": _change("model", baseline.model, turn.model)
        or _change("model that answered", baseline.model_served or turn.model_served, turn.model_served),
        "instructions": "instructions" in difference.changed and "the instructions changed",
        "tools": "tools" in difference.changed and "the tools changed",
        "effort": _change("effort", baseline.effort, turn.effort),
        "tier": _change("tier", *(tier_of(one.tier_sent) or one.tier_sent for one in (baseline, turn))),
        "verbosity": "text" in difference.changed and "the answer detail or output format changed",
        "login": _change("login", *logins) or (baseline.account != turn.account and "the account changed"),
        "cache_key": evidence.new_cache_key and "the prompt cache key changed",
        "history": "history" in difference.changed and _edit(difference),
        "idle": idle >= IDLE_SECONDS
        and f"the session was idle for {format_duration(idle)}, and caches expire",
    }
    if causes := [(cause, reason) for cause, reason in candidates.items() if isinstance(reason, str)]:
        return causes
    if difference.history_known:
        return [("prefix_unchanged", "prefix unchanged, so the cause is on OpenAI's side")]
    return [("unknown", "the cause is unknown, as pitap did not see both histories since it last started")]


def _change(what: str, before: str | None, now: str | None) -> str | None:
    return None if before == now else f"the {what} changed from {before or 'none'} to {now or 'none'}"


def _edit(difference: Difference) -> str:
    text = f"the history was edited at item {difference.item} ({difference.item_kind})"
    if (difference.items_now or 0) < (difference.items_before or 0):
        counts = f"from {difference.items_before} items to {difference.items_now}"
        text += f" and shrank {counts}, as after compaction or a move to another branch"
    return text


def _cost_of(lost: int, turn: Turn, evidence: Evidence | None) -> float | None:
    """What the turn cost beyond the same turn with a hit."""
    if not evidence or not evidence.savings:
        return None
    written = min(lost, turn.cache_write_tokens or 0)
    return round((written * evidence.savings[0] + (lost - written) * evidence.savings[1]) / 1e6, 10)
