"""Explains a turn that failed, was cut short or stalled, and says what to do about it."""

import time

from pitap.features.insight.evidence import Context, Finding
from pitap.features.insight.labels import seconds
from pitap.util.periods import soon
from pitap.util.text import format_duration
from pitap.wire.turn import DAEMON_KILLED, Turn

STALL_SECONDS = 30
_DETAILS = ("closed_by", "close_code", "status", "error", "last_event", "silence_ms")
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
_AGAIN = "Send the prompt again, if the client has not done so by itself."
_IF_IT_LASTS = "If this keeps happening, `pitap doctor` checks the connection."
# What an error code means, and what to do.
_ERRORS = {
    "usage_limit_reached": (
        "Your plan's quota is used up",
        "Wait for the reset, or see `pitap resets` for a banked one. `pitap usage` shows each window.",
    ),
    "usage_not_included": ("Your plan does not include this", "Choose another model or login with /model."),
    "insufficient_quota": (
        "The API key has no credit left",
        "Add credit, or raise the limit, in OpenAI's billing settings.",
    ),
    "context_length_exceeded": (
        "The context is larger than the model takes",
        "Run /compact in pi. `pitap context` shows what fills it.",
    ),
    "max_output_tokens": ("The answer reached its limit on output tokens", "Ask the model to go on."),
    "content_filter": ("OpenAI's content filter stopped the answer", "Reword the prompt."),
}


def explain(context: Context) -> Finding | None:
    """Say why a turn did not simply complete."""
    turn = context.turn
    stalled = (turn.silence_ms or 0) >= STALL_SECONDS * 1000
    if turn.outcome == "completed" and not stalled:
        return None
    retry_at = context.evidence.retry_at if context.evidence else None
    text, advice = _what_happened(turn)
    if retry_at:
        text += f" {_reset(retry_at)}"
    if turn.closed_by and turn.error != DAEMON_KILLED:
        text += " Part of the answer had arrived." if turn.events else " Nothing had arrived."
    if stalled:
        text += f" The longest silence was {seconds(turn.silence_ms or 0)}."
    details = {key: getattr(turn, key) for key in _DETAILS} | {"retry_at": retry_at}
    cause = "stall" if turn.outcome == "completed" else str(turn.outcome)
    return Finding("outcome", cause, text, True, details, advice)


def _what_happened(turn: Turn) -> tuple[str, str]:
    """The cause as a sentence, and the advice."""
    if turn.outcome == "completed":
        advice = f"A high effort can be silent for long, so try a lower one. {_IF_IT_LASTS}"
        return "The answer stalled, then completed.", advice
    if turn.error == DAEMON_KILLED:
        text = "The daemon was killed, or the machine went down. How far the answer had come is unknown."
        return text, _AGAIN
    if turn.closed_by == "proxy" and turn.error:
        return f"pitap could not connect to OpenAI ({turn.error}).", "Run `pitap doctor` to check the route."
    if turn.closed_by == "client":
        return (
            "The client stopped the turn, as pi does on Escape or a timeout.",
            f"If it was not you: {_AGAIN}",
        )
    if turn.closed_by:
        text = f"{_CLOSERS[turn.closed_by]} closed the connection early{_closing(turn)}."
        return text, f"{_AGAIN} {_IF_IT_LASTS}"
    meaning, advice = _ERRORS.get(turn.error or "") or _by_status(turn)
    codes = []
    if turn.status and turn.status >= 400:
        codes.append(f"status {turn.status}")
    if turn.error:
        codes.append(turn.error)
    if codes:
        meaning += f" ({', '.join(codes)})"
    return f"{meaning}.", advice


def _by_status(turn: Turn) -> tuple[str, str]:
    status = turn.status or 0
    if status == 429 or turn.error == "rate_limit_exceeded":
        return "OpenAI is limiting how fast you send", "Wait a little, or run fewer sessions at once."
    if status == 401 and turn.login == "api_key":
        return "OpenAI did not accept the API key", "Check the key, and give pi a new one with /login."
    if status == 401:
        return "OpenAI did not accept the login", "Sign in again with /login in pi."
    if status == 403:
        return "OpenAI refused access", "Run `pitap doctor` to check the login and the route."
    if 400 <= status < 500:
        advice = f"`pitap last {turn.id} --answer` has OpenAI's message; `pitap diff {turn.id}` what was new."
        return "OpenAI rejected the request", advice
    if status >= 500:
        return "OpenAI's service failed", _AGAIN
    return f"OpenAI reported the answer as {turn.outcome}", _AGAIN


def _closing(turn: Turn) -> str:
    text = ""
    if turn.close_code:
        text += f", with code {turn.close_code}"
    meaning = _CLOSE_CODES.get(turn.close_code or 0) or turn.error
    if meaning:
        text += f" ({meaning})"
    return text


def _reset(retry_at: float) -> str:
    now = time.time()
    if retry_at <= now:
        return f"The limit lifted at {soon(retry_at, now)}."
    return f"The limit lifts at {soon(retry_at, now)}, in {format_duration(retry_at - now)}."
