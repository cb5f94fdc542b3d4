"""Follows an answer of the Chat Completions API, or of the older Completions API."""

from typing import Any

from pitap.util.fields import member, name, objects, parse_object
from pitap.wire.sse import DONE
from pitap.wire.tracker import Tracker
from pitap.wire.turn import Closer, Exchange, Outcome

_CUT_SHORT = ("length", "content_filter")


class ChatTracker(Tracker):
    """Its chunks have no type. The usage, if the client asked for it, follows the finish reason."""

    def __init__(self, exchange: Exchange, now: float) -> None:
        super().__init__(exchange, now)
        self._finish_reason: str | None = None
        self._response: dict[str, Any] = {}

    def event(self, data: bytes, now: float) -> str:
        if data.strip() == DONE:
            self._conclude(now)
            return ""
        chunk = parse_object(data)
        if chunk.get("error"):
            self._count_event(data, "error", now)
            self._finish(chunk, "failed", now)
            return "error"
        self._count_event(data, "chunk", now)
        self._read_chunk(chunk)
        return "chunk"

    def close(self, by: Closer, now: float, code: int | None = None, error: str | None = None) -> None:
        if self._finish_reason:
            self._conclude(now)
        else:
            super().close(by, now, code, error)

    def _read_success(self, document: dict[str, Any], now: float) -> None:
        self._read_chunk(document)
        self._conclude(now)

    def _read_chunk(self, chunk: dict[str, Any]) -> None:
        self._read_identity(chunk)
        for key in ("service_tier", "usage"):
            if chunk.get(key):
                self._response[key] = chunk[key]
        for choice in objects(chunk.get("choices")):
            self._finish_reason = name(choice.get("finish_reason")) or self._finish_reason
            self.exchange.streamed_chars += _length(choice)

    def _conclude(self, now: float) -> None:
        outcome: Outcome = "completed"
        if self._finish_reason in _CUT_SHORT:
            outcome = "incomplete"
            self.turn.error = self._finish_reason
        self._finish({"response": self._response}, outcome, now)


def _length(choice: dict[str, Any]) -> int:
    """The code points of text and tool arguments in one choice of a chunk."""
    delta = member(choice, "delta")
    texts = [choice.get("text"), delta.get("content"), delta.get("refusal")]
    texts += [member(call, "function").get("arguments") for call in objects(delta.get("tool_calls"))]
    return sum(len(text) for text in texts if isinstance(text, str))
