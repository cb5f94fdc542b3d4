"""Output speed and first-event latency of a prompt's responses, from pi's events. No I/O.

The speed is all output tokens over all request time, the wait before the first token included,
because output counts hidden reasoning too. Time spent in dialogs and between retries is left out.
"""

from dataclasses import dataclass

from pitap.pi.facts import Event
from pitap.wire.tracker import SHORTEST_TIMED_SECONDS, estimated_tokens


@dataclass
class _Response:
    """One response that is being timed."""

    seconds: float = 0.0
    # When the clock last started; None while it is stopped.
    running_since: float | None = None
    chars: int = 0
    # Between an error status and the next request.
    backing_off: bool = False
    # False once a retry has begun unseen, so that its time cannot be told from the wait before it.
    timed: bool = True

    def elapsed(self, now: float) -> float:
        if self.running_since is None:
            return self.seconds
        return self.seconds + (now - self.running_since)

    @property
    def estimated_tokens(self) -> int:
        return estimated_tokens(self.chars)


class SpeedMeter:
    """Measures the speed of one prompt's responses, and the wait for the latest one's first event."""

    def __init__(self) -> None:
        # Seconds, for the latest response.
        self.ttft: float | None = None
        self._response: _Response | None = None
        # The totals of the prompt's finished responses.
        self._tokens = 0.0
        self._seconds = 0.0
        self._rate: float | None = None
        self._open_dialogs = 0
        # Requests outside a turn are summaries, cache warming or a tool's own.
        self._in_turn = False
        self._summarizing = False

    @property
    def running(self) -> bool:
        return self._response is not None and self._response.running_since is not None

    def rate(self, now: float) -> float | None:
        """Tokens per second. Until a response has content, the figure before it stands."""
        response = self._response
        if response:
            seconds = response.elapsed(now)
            if response.timed and response.chars and seconds >= SHORTEST_TIMED_SECONDS:
                return (self._tokens + response.estimated_tokens) / (self._seconds + seconds)
        return self._rate

    def take(self, event: Event) -> None:
        """Take one of pi's events."""
        match event.type:
            case "turn_start":
                self._in_turn = True
                self._summarizing = False
            case "session_before_compact" | "session_before_tree":
                self._summarizing = True
            case "session_compact" | "session_compact_failed" | "session_tree":
                self._summarizing = False
            case "ui_prompt_start":
                self._open_dialogs += 1
            case "ui_prompt_end":
                self._open_dialogs = max(0, self._open_dialogs - 1)
            case "request" if self._in_turn and not self._summarizing:
                if self._response is None:
                    self._response = _Response()
                    self.ttft = None
                self._response.backing_off = False
            case "after_provider_response" | "first_event" | "content" if self._response:
                self._answered(self._response, event)
            case "message_end" if event.role == "assistant":
                self._finish_response(event.at, event.output_tokens)
            case "aborted":
                self._finish_response(event.at, None)
            case "agent_settled":
                self._finish_response(event.at, None)
                self._tokens = 0.0
                self._seconds = 0.0
        if self._response:
            self._update_clock(self._response, event.at)

    def _update_clock(self, response: _Response, now: float) -> None:
        """Count the time so far, and let the clock run on only if pi is waiting for the model."""
        response.seconds = response.elapsed(now)
        if self._open_dialogs or response.backing_off or self._summarizing:
            response.running_since = None
        else:
            response.running_since = now

    def _answered(self, response: _Response, event: Event) -> None:
        if event.status is not None and not 200 <= event.status < 300 and event.status != 101:
            response.backing_off = True
            return
        if response.backing_off:
            response.timed = False
            response.backing_off = False
            self.ttft = None
        response.chars += event.chars
        if event.type == "first_event" and response.timed and self.ttft is None:
            self.ttft = response.elapsed(event.at)

    def _finish_response(self, now: float, reported_tokens: float | None) -> None:
        response = self._response
        self._response = None
        self._in_turn = False
        if response is None or not response.timed:
            return
        tokens: float = response.estimated_tokens
        if reported_tokens and reported_tokens > 0:
            tokens = reported_tokens
        seconds = response.elapsed(now)
        if tokens and seconds >= SHORTEST_TIMED_SECONDS:
            self._tokens += tokens
            self._seconds += seconds
            self._rate = self._tokens / self._seconds
