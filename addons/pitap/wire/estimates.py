"""Estimates the tokens of a turn that has reported none: one in flight, cut or cancelled."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import mean

from pitap.util.bounded import remember
from pitap.util.fields import count
from pitap.wire.apis import BY_THE_TOKEN
from pitap.wire.tracker import estimated_tokens
from pitap.wire.turn import Exchange, Turn

_REMEMBERED = 1000
_RECENT_ANSWERS = 20
_CACHE_SECONDS = 30 * 60
# Until a model has answered once.
_USUAL_OUTPUT_TOKENS = 2000
# A picture or a document is billed by what it shows, whatever the length of its base64.
ATTACHMENT_TOKENS = 1500
_ATTACHMENT_START = b";base64,"
_OUTPUT_LIMITS = ("max_output_tokens", "max_completion_tokens", "max_tokens")


@dataclass(frozen=True, slots=True)
class _Context:
    """What the service holds after a turn."""

    model: str | None
    tokens: int
    at: float


class Estimator:
    """Learns from the turns that did report their usage: what is cached, and how long answers are."""

    def __init__(self) -> None:
        self._by_session: dict[str, _Context] = {}
        self._by_response: dict[str, _Context] = {}
        self._outputs: dict[str | None, deque[int]] = {}

    def learn(self, exchange: Exchange) -> None:
        """Take in a turn that has ended."""
        turn = exchange.turn
        if turn.input_tokens is None or turn.output_tokens is None:
            return
        context = _Context(turn.model, turn.input_tokens + turn.output_tokens, turn.started_at)
        if exchange.response_id:
            remember(self._by_response, exchange.response_id, context, _REMEMBERED)
        if turn.session and turn.kind == "turn":
            remember(self._by_session, turn.session, context, _REMEMBERED)
        if turn.kind != "prewarm":
            outputs = self._outputs.get(turn.model) or deque(maxlen=_RECENT_ANSWERS)
            outputs.append(turn.output_tokens)
            remember(self._outputs, turn.model, outputs, _REMEMBERED)

    def estimate(self, exchange: Exchange) -> Turn | None:
        """A copy of the turn with its likely counts. None if it is not billed by the token."""
        if exchange.origin.api not in BY_THE_TOKEN or exchange.turn.kind == "handshake":
            return None
        input_tokens, cached_tokens = self._input(exchange)
        return replace(
            exchange.turn,
            input_tokens=input_tokens,
            cached_tokens=cached_tokens,
            output_tokens=self._output(exchange),
        )

    def _input(self, exchange: Exchange) -> tuple[int, int]:
        """All input tokens, and those of them that are cached."""
        turn = exchange.turn
        if exchange.request_tokens is None:
            exchange.request_tokens = _request_tokens(exchange)
        tokens = exchange.request_tokens
        earlier = None
        if turn.kind == "turn":
            earlier = self._by_session.get(turn.session or "")
        previous = exchange.payload and exchange.payload.text("previous_response_id")
        if previous:
            # The request holds only what is new since that response.
            earlier = self._by_response.get(previous, earlier)
            if earlier:
                tokens += earlier.tokens
        if not earlier or earlier.model != turn.model or turn.started_at - earlier.at > _CACHE_SECONDS:
            return tokens, 0
        return tokens, min(tokens, earlier.tokens)

    def _output(self, exchange: Exchange) -> int:
        """The output tokens. A stream stops when it is closed; any other answer runs to its end."""
        turn = exchange.turn
        streamed = estimated_tokens(exchange.streamed_chars)
        if turn.kind == "prewarm" or (turn.outcome and (streamed or exchange.asks_for_stream)):
            return streamed
        recent = self._outputs.get(turn.model)
        usual = _USUAL_OUTPUT_TOKENS
        if recent:
            usual = round(mean(recent))
        elif exchange.origin.api == "decision":
            usual = 0
        if exchange.payload:
            limits = [count(exchange.payload.get(key)) for key in _OUTPUT_LIMITS]
            usual = min([usual, *filter(None, limits)])
        return max(streamed, usual)


def lacks_usage(exchange: Exchange) -> bool:
    """Whether an ended turn was probably billed, but did not say for what."""
    turn = exchange.turn
    if turn.input_tokens is not None or turn.status not in (None, 200):
        return False
    return turn.outcome != "failed" or exchange.streamed_chars > 0


def _request_tokens(exchange: Exchange) -> int:
    if not exchange.payload:
        if exchange.origin.api == "image":
            return ATTACHMENT_TOKENS
        return estimated_tokens(exchange.turn.request_bytes or 0)
    body = exchange.payload.body
    text_bytes = len(body)
    attachments = 0
    start = body.find(_ATTACHMENT_START)
    while start >= 0:
        end = body.index(b'"', start)
        # Source code may quote the same characters, and then an escape follows before the string ends.
        if body.find(b"\\", start, end) < 0:
            text_bytes -= end - start
            attachments += 1
        start = body.find(_ATTACHMENT_START, end)
    return estimated_tokens(text_bytes) + attachments * ATTACHMENT_TOKENS
