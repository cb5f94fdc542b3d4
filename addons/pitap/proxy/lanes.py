"""Gives each event that a WebSocket's server sends to the turn that it belongs to."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from pitap.app.live_turn import LiveTurn
from pitap.util.bounded import remember
from pitap.util.fields import member, parse_object, text
from pitap.wire.payload import Payload, encode

_REMEMBERED = 64
# What a successor takes over from the response that was steered.
_INHERITED = ("model", "service_tier", "reasoning", "stream_id")

# Starts the turn of a response that the server began by itself, given what is known of its request.
type BeginUnasked = Callable[[Payload], LiveTurn]


class Lanes:
    """The turns on a socket of the Responses API.

    Requests with one `stream_id` are answered in order, and lanes run side by side. A response that was
    steered is followed by a successor, which no `response.create` asked for.
    """

    def __init__(self, begin_unasked: BeginUnasked) -> None:
        self._begin_unasked = begin_unasked
        self._queues: dict[str | None, deque[LiveTurn]] = {}
        # The inherited members of each lane's latest answered request.
        self._settings: dict[str | None, Payload] = {}
        self._steered: dict[str, None] = {}
        # Until a client names a lane or steers, as pi never does, no event needs parsing here.
        self._is_plain = True

    def __bool__(self) -> bool:
        return bool(self._queues)

    def add(self, live: LiveTurn) -> None:
        """Queue a turn that the client asked for."""
        lane = lane_of(live.exchange.payload)
        if lane:
            self._is_plain = False
        self._queues.setdefault(lane, deque()).append(live)

    def is_busy(self, lane: str | None) -> bool:
        """Whether a turn in this lane has yet to end."""
        return lane in self._queues

    def expect_steering(self) -> None:
        """Note that the client has sent a `response.steer`."""
        self._is_plain = False

    def deliver(self, data: bytes) -> None:
        """Pass one event to its turn."""
        if self._is_plain and self._queues:
            self._feed(None, data)
        else:
            self._route(parse_object(data), data)

    def _route(self, event: dict[str, Any], data: bytes) -> None:
        event_type = text(event.get("type")) or ""
        if event_type.startswith("response.steer."):
            if parent := text(member(event, "steer").get("previous_response_id")):
                remember(self._steered, parent, None, _REMEMBERED)
            return
        lane = self._lane_of_event(event)
        if event_type == "response.created" and self._is_unasked(lane, member(event, "response")):
            self._is_plain = False
            live = self._begin_unasked(self._unasked_request(lane, member(event, "response")))
            self._queues.setdefault(lane, deque()).appendleft(live)
        if lane in self._queues:
            self._feed(lane, data)

    def drain(self) -> Iterator[LiveTurn]:
        """Take out every turn that has not ended."""
        while self._queues:
            yield from self._queues.popitem()[1]

    def _lane_of_event(self, event: dict[str, Any]) -> str | None:
        return text(event.get("stream_id"))

    def _is_unasked(self, lane: str | None, response: dict[str, Any]) -> bool:
        if lane not in self._queues:
            return True
        parent = text(response.get("previous_response_id"))
        waiting = self._queues[lane][0].exchange.payload
        # A request that continues the steered response takes the queued input with it.
        return parent in self._steered and (not waiting or waiting.text("previous_response_id") != parent)

    def _unasked_request(self, lane: str | None, response: dict[str, Any]) -> Payload:
        known = {key: encode(text(response.get(key))) for key in ("model", "previous_response_id")}
        request = Payload(b"{}").edited(known)
        inherited = self._settings.get(lane)
        return request.edited(inherited.members) if inherited else request

    def _feed(self, lane: str | None, data: bytes) -> None:
        queue = self._queues[lane]
        queue[0].event(data)
        if not queue[0].ended:
            return
        if request := queue.popleft().exchange.payload:
            kept = {key: request.members[key] for key in _INHERITED if key in request.members}
            remember(self._settings, lane, Payload(b"{}").edited(kept), _REMEMBERED)
        if not queue:
            del self._queues[lane]


class RealtimeLanes(Lanes):
    """The turns on a socket of the Realtime API. The server begins each, and its events name it."""

    def __init__(self, begin_unasked: BeginUnasked) -> None:
        super().__init__(begin_unasked)
        self._model: str | None = None

    def _route(self, event: dict[str, Any], data: bytes) -> None:
        self._model = text(member(event, "session").get("model")) or self._model
        super()._route(event, data)

    def _unasked_request(self, lane: str | None, response: dict[str, Any]) -> Payload:
        return Payload(b"{}").edited({"model": encode(self._model)})

    def _lane_of_event(self, event: dict[str, Any]) -> str | None:
        return text(event.get("response_id")) or text(member(event, "response").get("id"))


def lane_of(request: Payload | None) -> str | None:
    """The `stream_id` of a client's message."""
    return text(request.text("stream_id")) if request else None
