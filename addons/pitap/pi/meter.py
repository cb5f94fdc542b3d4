"""Output speed and first-event latency of a prompt's responses, from pi's events. No I/O.

The speed is all output tokens over all request time, the wait before the first token included,
because output counts hidden reasoning too. Time spent in dialogs and between retries is left out.
"""

import math
from dataclasses import dataclass

from pitap.pi.facts import Event

_SHORTEST_TIMED = 0.05
_CHARS_PER_TOKEN = 4


@dataclass
class _Response:
    seconds: float = 0.0
    # When the clock last started; None while it is stopped.
    since: float | None = None
    chars: int = 0
    # Between an error status and the next request.
    backing_off: bool = False
    # False once a retry has begun unseen, so that its time cannot be told from the wait before it.
    timed: bool = True

    def elapsed(self, now: float) -> float:
        return self.seconds + (0 if self.since is None else now - self.since)

    @property
    def estimate(self) -> int:
        return math.ceil(self.chars / _CHARS_PER_TOKEN)


class Meter:
    def __init__(self) -> None:
        # Seconds, for the latest response.
        self.ttft: float | None = None
        self._response: _Response | None = None
        self._tokens = self._seconds = 0.0
        self._rate: float | None = None
        self._dialogs = 0
        # Requests outside a turn are summaries, cache warming or a tool's own.
        self._in_turn = self._summarizing = False

    @property
    def running(self) -> bool:
        return self._response is not None and self._response.since is not None

    def rate(self, now: float) -> float | None:
        """Tokens per second. Until a response has content, the figure before it stands."""
        if response := self._response:
            seconds = response.elapsed(now)
            if response.timed and response.chars and seconds >= _SHORTEST_TIMED:
                return (self._tokens + response.estimate) / (self._seconds + seconds)
        return self._rate

    def take(self, event: Event) -> None:
        match event.type:
            case "turn_start":
                self._in_turn, self._summarizing = True, False
            case "session_before_compact" | "session_before_tree":
                self._summarizing = True
            case "session_compact" | "session_compact_failed" | "session_tree":
                self._summarizing = False
            case "ui_prompt_start":
                self._dialogs += 1
            case "ui_prompt_end":
                self._dialogs = max(0, self._dialogs - 1)
            case "request" if self._in_turn and not self._summarizing:
                if self._response is None:
                    self._response, self.ttft = _Response(), None
                self._response.backing_off = False
            case "after_provider_response" | "first_event" | "content" if self._response:
                self._answered(self._response, event)
            case "message_end" if event.role == "assistant":
                self._close(event.at, event.output_tokens)
            case "aborted":
                self._close(event.at, None)
            case "agent_settled":
                self._close(event.at, None)
                self._tokens = self._seconds = 0.0
        if response := self._response:
            stopped = self._dialogs or response.backing_off or self._summarizing
            response.seconds, response.since = response.elapsed(event.at), None if stopped else event.at

    def _answered(self, response: _Response, event: Event) -> None:
        if event.status is not None and not 200 <= event.status < 300 and event.status != 101:
            response.backing_off = True
            return
        if response.backing_off:
            response.timed, response.backing_off, self.ttft = False, False, None
        response.chars += event.chars
        if event.type == "first_event" and response.timed and self.ttft is None:
            self.ttft = response.elapsed(event.at)

    def _close(self, now: float, reported: float | None) -> None:
        response, self._response, self._in_turn = self._response, None, False
        if response is None or not response.timed:
            return
        tokens = reported if reported and reported > 0 else response.estimate
        seconds = response.elapsed(now)
        if tokens and seconds >= _SHORTEST_TIMED:
            self._tokens += tokens
            self._seconds += seconds
            self._rate = self._tokens / self._seconds
