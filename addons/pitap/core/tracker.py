"""Follows the events of one answer, from either transport, and fills in its Turn."""

import math
from typing import Any

import msgspec

from pitap.core.loose import member, name, parse_object
from pitap.core.turn import Closer, Exchange, Outcome, Turn

# How much of an answer is kept for the viewer. The final event is always kept.
MAX_KEPT = 2 * 2**20
_SHORTEST_TIMED = 0.05
ENDINGS: dict[str, Outcome] = {
    "response.completed": "completed",
    "response.done": "completed",
    "response.incomplete": "incomplete",
    "response.failed": "failed",
    "response.cancelled": "cancelled",
    "error": "failed",
}
_STATUSES: dict[object, Outcome] = {"incomplete": "incomplete", "failed": "failed", "cancelled": "cancelled"}


class _Head(msgspec.Struct, gc=False):
    type: str = ""
    delta: Any = None


_decode_head = msgspec.json.Decoder(_Head).decode


class Tracker:
    """Times are seconds on any steady clock."""

    def __init__(self, exchange: Exchange, now: float) -> None:
        self.exchange = exchange
        self.turn = exchange.turn
        self._started = self._last = now
        self._silence = 0.0
        self._last_type = ""

    @property
    def ended(self) -> bool:
        return self.turn.outcome is not None

    def event(self, data: bytes, now: float) -> str:
        """Take one event's JSON, and return its type. This runs for every event, so it parses little."""
        try:
            head = _decode_head(data)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            loose = parse_object(data)
            head = _Head(name(loose.get("type")) or "", loose.get("delta"))
        exchange, turn = self.exchange, self.turn
        if not turn.events:
            turn.ttft_ms = _milliseconds(now - self._started)
        turn.events += 1
        self._silence = max(self._silence, now - self._last)
        self._last, self._last_type = now, head.type
        ending = ENDINGS.get(head.type)
        if exchange.event_bytes < MAX_KEPT or ending:
            exchange.events.append(data)
            exchange.event_bytes += len(data)
        if ending:
            self._finish(parse_object(data), ending, now)
        elif type(head.delta) is str:
            exchange.streamed_chars += len(head.delta)
        elif head.type == "response.created":
            self._read_identity(member(parse_object(data), "response"))
        return head.type

    def body(self, data: bytes, now: float) -> None:
        """An answer that is one document: an HTTP error, or a response that was not streamed."""
        self.exchange.events.append(data[:MAX_KEPT])
        self.exchange.event_bytes += min(len(data), MAX_KEPT)
        document = parse_object(data)
        if self.turn.status == 200 and document.get("object") == "response":
            settled = document.get("status") not in ("queued", "in_progress")
            self._finish({"response": document}, "completed" if settled else "incomplete", now)
        else:
            self._finish(document, "failed", now)

    def close(
        self,
        by: Closer,
        now: float,
        code: int | None = None,
        error: str | None = None,
    ) -> None:
        """The stream stopped before its final event."""
        turn = self.turn
        turn.closed_by, turn.close_code, turn.error = by, code or turn.close_code, error
        self._end("cancelled" if by == "client" else "failed" if error else "cut", now)

    def unread(self, now: float) -> None:
        self.turn.error = "unreadable_answer"
        self._end("incomplete", now)

    def _finish(self, event: dict[str, Any], outcome: Outcome, now: float) -> None:
        turn, response = self.turn, member(event, "response")
        self._read_identity(response)
        turn.tier_echoed = name(response.get("service_tier"))
        read_usage(turn, member(response, "usage"))
        outcome = _STATUSES.get(name(response.get("status")), outcome)
        if outcome != "completed":
            error = member(response, "error") or member(event, "error") or event
            reason = member(response, "incomplete_details").get("reason")
            turn.error = turn.error or name(reason) or name(error.get("code")) or name(error.get("type"))
            turn.status = _count(event.get("status")) or turn.status
        self._end(outcome, now)

    def _read_identity(self, response: dict[str, Any]) -> None:
        self.turn.model_served = name(response.get("model")) or self.turn.model_served
        self.exchange.response_id = name(response.get("id")) or self.exchange.response_id

    def _end(self, outcome: Outcome, now: float) -> None:
        turn, elapsed = self.turn, now - self._started
        turn.outcome = outcome
        turn.last_event = name(self._last_type)
        turn.silence_ms = _milliseconds(max(self._silence, now - self._last))
        turn.duration_ms = _milliseconds(elapsed)
        tokens = turn.output_tokens or estimated_tokens(self.exchange.streamed_chars)
        if tokens and elapsed >= _SHORTEST_TIMED:
            turn.tokens_per_second = round(tokens / elapsed, 2)
            turn.speed_is_estimate = not turn.output_tokens


def estimated_tokens(code_points: int) -> int:
    return math.ceil(code_points / 4)


def read_usage(turn: Turn, usage: dict[str, Any]) -> None:
    """Copy the counts of a `usage` object."""
    details = member(usage, "input_tokens_details")
    turn.input_tokens = _count(usage.get("input_tokens"))
    turn.cached_tokens = _count(details.get("cached_tokens"))
    turn.cache_write_tokens = _count(details.get("cache_write_tokens"))
    turn.output_tokens = _count(usage.get("output_tokens"))
    turn.reasoning_tokens = _count(member(usage, "output_tokens_details").get("reasoning_tokens"))


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def _milliseconds(seconds: float) -> float:
    return round(seconds * 1000, 1)
