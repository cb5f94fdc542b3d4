"""A turn in flight, from its admission to its row in the ledger."""

import time
from collections.abc import Callable

from pitap.app.hub import Hub
from pitap.wire.chat import ChatTracker
from pitap.wire.tracker import Tracker
from pitap.wire.turn import Closer, Exchange


class LiveTurn:
    """Takes the answer as it arrives, and calls `record` once, when it has ended.

    No method raises: the answer must reach the client whatever happens here.
    """

    def __init__(self, hub: Hub, exchange: Exchange, record: Callable[[LiveTurn], None]) -> None:
        self.exchange = exchange
        self.ended = False
        is_chat = exchange.origin.api in ("chat", "completion")
        self.tracker = (ChatTracker if is_chat else Tracker)(exchange, time.monotonic())
        self._hub = hub
        self._record = record
        self._listeners = hub.hooks.by_event_type

    def announce(self) -> None:
        """Tell the observers, once the exchange has all that is known of the request."""
        self._hub.hooks.turn_started.send(self.exchange)

    def event(self, data: bytes) -> None:
        """Take the JSON of one streamed event."""
        if self.ended:
            return
        try:
            event_type = self.tracker.event(data, time.monotonic())
            if signal := self._listeners.get(event_type):
                signal.send(self.exchange, data)
        except Exception as error:
            self._hub.faults.report("observer", error)
        if self.exchange.turn.outcome:
            self.end()

    def body(self, data: bytes) -> None:
        """Take an answer that is one document."""
        if self.ended:
            return
        self.tracker.body(data, time.monotonic())
        if self.exchange.turn.outcome == "failed":
            self._hub.hooks.event("error").send(self.exchange, data)
        self.end()

    def close(self, by: Closer, code: int | None = None, error: str | None = None) -> None:
        """End the turn, if its final event has not."""
        if not self.ended:
            self.tracker.close(by, time.monotonic(), code, error)
            self.end()

    def mark_unreadable(self) -> None:
        """End a turn whose answer goes on to the client, but cannot be read any further."""
        if not self.ended:
            self.tracker.mark_unreadable(time.monotonic())
            self.end()

    def end(self) -> None:
        """Record the turn as it stands."""
        if not self.ended:
            self.ended = True
            self._record(self)
