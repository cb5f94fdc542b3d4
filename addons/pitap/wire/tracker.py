"""Follows the events of one answer, from either transport, and fills in its Turn."""

import math
from typing import Any

import msgspec

from pitap.util.errors import Uneditable
from pitap.util.fields import member, name, parse_object
from pitap.wire.payload import Payload
from pitap.wire.turn import Closer, Exchange, Outcome, Turn

# How much of an answer is kept for the viewer. The final event is always kept.
MAX_KEPT = 2 * 2**20
# A speed measured over less than this would be noise.
SHORTEST_TIMED_SECONDS = 0.05
ENDINGS: dict[str, Outcome] = {
    "response.completed": "completed",
    "response.done": "completed",
    "response.incomplete": "incomplete",
    "response.failed": "failed",
    "response.cancelled": "cancelled",
    "error": "failed",
}
# These have the usage at their top level.
_MEDIA_ENDINGS = (
    "image_generation.completed",
    "image_edit.completed",
    "transcript.text.done",
    "speech.audio.done",
)
_BULK = ("data", "output", "b64_json")
_STATUSES: dict[object, Outcome] = {"incomplete": "incomplete", "failed": "failed", "cancelled": "cancelled"}


class _Head(msgspec.Struct, gc=False):
    type: str = ""
    delta: Any = None


_decode_head = msgspec.json.Decoder(_Head).decode


class Tracker:
    """Reads an answer of any API but Chat Completions. Times are seconds on any steady clock."""

    def __init__(self, exchange: Exchange, now: float) -> None:
        self.exchange = exchange
        self.turn = exchange.turn
        self._started = now
        self._last_at = now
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
            untyped = parse_object(data)
            head = _Head(name(untyped.get("type")) or "", untyped.get("delta"))
        self._count_event(data, head.type, now)
        if head.type in ENDINGS:
            self._finish(parse_object(data), ENDINGS[head.type], now)
        elif type(head.delta) is str:
            # Sound is streamed as base64, whose length says nothing of its tokens.
            if not head.type.endswith("audio.delta"):
                self.exchange.streamed_chars += len(head.delta)
        elif head.type == "response.created":
            self._read_identity(member(parse_object(data), "response"))
        elif head.type in _MEDIA_ENDINGS:
            self._finish({"response": _summary(data)}, "completed", now)
        return head.type

    def _count_event(self, data: bytes, event_type: str, now: float) -> None:
        exchange = self.exchange
        if not self.turn.events:
            self.turn.ttft_ms = _milliseconds(now - self._started)
        self.turn.events += 1
        self._silence = max(self._silence, now - self._last_at)
        self._last_at = now
        self._last_type = event_type
        if exchange.event_bytes < MAX_KEPT or event_type in ENDINGS:
            exchange.events.append(data)
            exchange.event_bytes += len(data)

    def body(self, data: bytes, now: float) -> None:
        """Take an answer that is one document: an HTTP error, or a response that was not streamed."""
        self.exchange.events.append(data[:MAX_KEPT])
        self.exchange.event_bytes += min(len(data), MAX_KEPT)
        if self.turn.status in range(200, 300):
            self._read_success(_summary(data), now)
        else:
            self._finish(parse_object(data), "failed", now)

    def _read_success(self, document: dict[str, Any], now: float) -> None:
        if self.exchange.origin.api != "responses":
            self._finish({"response": document}, "completed", now)
        elif document.get("object") != "response":
            self._finish(document, "failed", now)
        elif document.get("status") in ("queued", "in_progress"):
            self._finish({"response": document}, "incomplete", now)
        else:
            self._finish({"response": document}, "completed", now)

    def close(self, by: Closer, now: float, code: int | None = None, error: str | None = None) -> None:
        """End a turn whose stream stopped before its final event."""
        self.turn.closed_by = by
        self.turn.close_code = code or self.turn.close_code
        self.turn.error = error
        if by == "client":
            self._end("cancelled", now)
        elif error:
            self._end("failed", now)
        else:
            self._end("cut", now)

    def mark_unreadable(self, now: float) -> None:
        """End a turn whose answer cannot be followed any further."""
        self.turn.error = "unreadable_answer"
        self._end("incomplete", now)

    def _finish(self, event: dict[str, Any], outcome: Outcome, now: float) -> None:
        turn = self.turn
        response = member(event, "response")
        self._read_identity(response)
        turn.tier_echoed = name(response.get("service_tier"))
        read_usage(turn, member(response, "usage"))
        outcome = _STATUSES.get(name(response.get("status")), outcome)
        if outcome != "completed":
            turn.error = turn.error or _error_code(event)
            turn.status = _count(event.get("status")) or turn.status
        self._end(outcome, now)

    def _read_identity(self, response: dict[str, Any]) -> None:
        self.turn.model_served = name(response.get("model")) or self.turn.model_served
        self.exchange.response_id = name(response.get("id")) or self.exchange.response_id

    def _end(self, outcome: Outcome, now: float) -> None:
        turn = self.turn
        elapsed = now - self._started
        turn.outcome = outcome
        turn.last_event = name(self._last_type)
        turn.silence_ms = _milliseconds(max(self._silence, now - self._last_at))
        turn.duration_ms = _milliseconds(elapsed)
        tokens = turn.output_tokens or estimated_tokens(self.exchange.streamed_chars)
        if tokens and elapsed >= SHORTEST_TIMED_SECONDS:
            turn.tokens_per_second = round(tokens / elapsed, 2)
            turn.speed_is_estimate = not turn.output_tokens


def estimated_tokens(code_points: int) -> int:
    """The usual number of tokens in a text of this length."""
    return math.ceil(code_points / 4)


def read_usage(turn: Turn, usage: dict[str, Any]) -> None:
    """Copy the counts of a `usage` object, as Responses, Chat Completions or Realtime spell them."""
    inputs = _first_object(usage, "input_tokens_details", "prompt_tokens_details", "input_token_details")
    outputs = _first_object(
        usage, "output_tokens_details", "completion_tokens_details", "output_token_details"
    )
    turn.input_tokens = _count(usage.get("input_tokens", usage.get("prompt_tokens")))
    turn.cached_tokens = _count(inputs.get("cached_tokens"))
    turn.cache_write_tokens = _count(inputs.get("cache_write_tokens"))
    turn.cache_write_12h_tokens = _count(member(inputs, "cache_write_tokens_details").get("ttl_12h_tokens"))
    turn.input_audio_tokens = _count(inputs.get("audio_tokens"))
    turn.input_image_tokens = _count(inputs.get("image_tokens"))
    turn.output_tokens = _count(usage.get("output_tokens", usage.get("completion_tokens")))
    turn.reasoning_tokens = _count(outputs.get("reasoning_tokens"))
    turn.output_audio_tokens = _count(outputs.get("audio_tokens"))
    # An embedding has no output, and says so only through its total.
    if turn.output_tokens is None and turn.input_tokens and turn.input_tokens == usage.get("total_tokens"):
        turn.output_tokens = 0


def _error_code(event: dict[str, Any]) -> str | None:
    """The cause of a failed or incomplete answer. The Codex backend puts some under `detail`."""
    response = member(event, "response")
    details = _first_object(response, "incomplete_details", "status_details")
    error = member(response, "error") or member(details, "error") or _first_object(event, "error", "detail")
    error = error or event
    return name(details.get("reason")) or name(error.get("code")) or name(error.get("type"))


def _first_object(parent: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        if found := member(parent, key):
            return found
    return {}


def _summary(data: bytes) -> dict[str, Any]:
    """A document without its bulk, which may be megabytes of pictures. Empty if it is not JSON."""
    try:
        document = Payload(data)
        return {key: document.get(key) for key in document.members if key not in _BULK}
    except Uneditable, ValueError, RecursionError:
        return {}


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def _milliseconds(seconds: float) -> float:
    return round(seconds * 1000, 1)
