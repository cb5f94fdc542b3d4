"""Says whether a turn hit the prompt cache, and otherwise why not and what that cost."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pitap.app.tiers.names import tier_name
from pitap.features.context.difference import Difference
from pitap.features.insight.evidence import Context, Evidence, Finding
from pitap.util.text import format_count, format_dollars, format_duration
from pitap.wire.hosts import LOGIN_NAMES
from pitap.wire.turn import Turn

# OpenAI caches nothing shorter, and a hit can fall short of the whole prefix by less than this.
CACHE_MINIMUM = 1024
_ONCE = "This costs one miss, so do it early in a session or just after /compact."
_ADVICE = {
    "model": f"Each model has a cache of its own. {_ONCE}",
    "instructions": "If this repeats, find the extension or file that keeps changing the system prompt.",
    "tools": "Switch tools and extensions on or off before a session starts, not during it.",
    "effort": f"On this model the effort is part of the cache's key. {_ONCE}",
    "tier": "Each change of tier can cost a miss, so keep one tier for a stretch of work.",
    "verbosity": _ONCE,
    "login": f"Each account has a cache of its own. {_ONCE}",
    "cache_key": "Have the client keep one prompt_cache_key for the whole conversation.",
    "history": "Expect this once after /compact or /tree. If it repeats, an extension edits the history.",
    "idle": "Before a long break in a large session, run /compact: less has to be read again.",
    "reported": "`pitap diff` shows what pitap saw change.",
    "prefix_unchanged": "Nothing on your side caused it. The next turn should hit again.",
    "unknown": "`pitap config set history.record true` lets pitap compare requests across restarts.",
}


class _Cause(NamedTuple):
    # A key of `_ADVICE`.
    code: str
    clause: str


def has_modern_cache(model: str | None) -> bool:
    """Whether a model is GPT-5.6 or later. These keep a cache longer, and take `prompt_cache_options`."""
    version = re.match(r"gpt-(\d{1,3})(?:\.(\d{1,3}))?", (model or "").lower())
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def explain(context: Context) -> Finding | None:
    """What became of the cache in a turn that reported its tokens."""
    turn = context.turn
    baseline = context.baseline
    if turn.input_tokens is None or turn.kind not in ("turn", "prewarm"):
        return None
    if turn.cached_tokens is None:
        return Finding("cache", "unreported", "The answer did not say how many tokens were cached.", False)
    served = _served(turn)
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
    return _miss(turn, baseline, context.evidence or Evidence(), lost)


def _served(turn: Turn) -> str:
    return (
        f"{format_count(turn.cached_tokens)} of {format_count(turn.input_tokens)} input tokens were cached."
    )


def _miss(turn: Turn, baseline: Turn, evidence: Evidence, lost: int) -> Finding:
    cause, *others = list(_causes(turn, baseline, evidence)) or [_no_cause(evidence)]
    dollars = _cost_of(lost, turn, evidence)
    # What was cut out of the history, or rewritten, could not have been reused in any case.
    is_bound = cause.code == "history" or (turn.input_tokens or 0) < (baseline.input_tokens or 0)
    text = f"A miss: since turn {baseline.id}, {cause.clause}. {_served(turn)} "
    roughly = "Up to" if is_bound else "About"
    text += f"{roughly} {format_count(lost)} were lost"
    if dollars is not None:
        text += f", worth {format_dollars(dollars)}"
        if turn.cost_is_equivalent:
            text += " at API prices"
    text += "."
    if others:
        text += f" Also: {'; '.join(other.clause for other in others)}."
    if evidence.reported_cause:
        text += f" OpenAI gives the cause as: {evidence.reported_cause.replace('_', ' ')}."
    details = {
        "previous_turn": baseline.id,
        "lost_tokens": lost,
        "lost_usd": dollars,
        "item": evidence.difference.item if evidence.difference else None,
        "also": [other.code for other in others],
        "reported_cause": evidence.reported_cause,
    }
    return Finding("cache", cause.code, text, True, details, _ADVICE[cause.code])


def _causes(turn: Turn, baseline: Turn, evidence: Evidence) -> Iterator[_Cause]:
    """Everything that differs, in the order of the cache's key."""
    # Another model shares no cache, and pi rewrites the prompt and the history for it.
    if baseline.model != turn.model:
        yield _Cause("model", _change("model", baseline.model, turn.model))
        return
    if baseline.model_served and baseline.model_served != turn.model_served:
        yield _Cause("model", _change("model that answered", baseline.model_served, turn.model_served))
    difference = evidence.difference or Difference(history_known=False)
    if "instructions" in difference.changed:
        yield _Cause("instructions", difference.describe_instructions())
    if "tools" in difference.changed:
        yield _Cause("tools", difference.describe_tools())
    # An effort that an item of the history sets leaves the cache as it is.
    if baseline.effort != turn.effort and not evidence.effort:
        yield _Cause("effort", _change("effort", baseline.effort, turn.effort))
    if tier_name(baseline.tier_sent) != tier_name(turn.tier_sent):
        yield _Cause("tier", _change("tier", tier_name(baseline.tier_sent), tier_name(turn.tier_sent)))
    if "text" in difference.changed:
        yield _Cause("verbosity", "the answer detail or output format changed")
    if baseline.login != turn.login:
        yield _Cause("login", _change("login", _login(baseline), _login(turn)))
    elif baseline.account != turn.account:
        yield _Cause("login", "the account changed")
    if evidence.new_cache_key:
        yield _Cause("cache_key", "the prompt cache key changed")
    if "history" in difference.changed:
        yield _Cause("history", difference.describe_history())
    idle = turn.started_at - baseline.started_at - (baseline.duration_ms or 0) / 1000
    lifetime = _cache_seconds(baseline)
    if idle >= lifetime:
        clause = f"the session was idle for {format_duration(idle)}"
        yield _Cause("idle", f"{clause}, and a cache may expire after {format_duration(lifetime)}")


def _no_cause(evidence: Evidence) -> _Cause:
    if evidence.reported_cause:
        return _Cause("reported", "pitap saw nothing change")
    if evidence.difference and evidence.difference.history_known:
        return _Cause("prefix_unchanged", "the prefix is unchanged, so the cause is on OpenAI's side")
    return _Cause("unknown", "the history may have changed, but pitap no longer had the earlier one")


def _cache_seconds(turn: Turn) -> int:
    """The shortest time for which OpenAI says it keeps what a turn cached."""
    if turn.cache_write_12h_tokens:
        return 12 * 3600
    return 30 * 60 if has_modern_cache(turn.model) else 5 * 60


def _login(turn: Turn) -> str | None:
    return LOGIN_NAMES[turn.login] if turn.login else None


def _change(what: str, before: str | None, now: str | None) -> str:
    return f"the {what} changed from {before or 'none'} to {now or 'none'}"


def _cost_of(lost: int, turn: Turn, evidence: Evidence) -> float | None:
    """What the turn cost beyond the same turn with a hit."""
    if not evidence.savings:
        return None
    per_written, per_other = evidence.savings
    written = min(lost, turn.cache_write_tokens or 0)
    return round((written * per_written + (lost - written) * per_other) / 1e6, 10)
