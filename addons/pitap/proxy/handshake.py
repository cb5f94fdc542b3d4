"""What is known of a client's WebSocket once it is open."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from pitap.app.draft import Draft
from pitap.app.live_turn import LiveTurn
from pitap.wire.turn import Change, Origin


class SocketCarrier(Protocol):
    """Serves a client's socket from inside pitap, and takes its requests upstream by a way of its own."""

    def suits(self, draft: Draft) -> bool:
        """Whether it can take this request. If not, the client is made to open another socket."""

    def expect(self, live: LiveTurn, draft: Draft | None) -> None:
        """Take the turn whose message is about to be passed on."""


@dataclass
class Handshake:
    """What is known of a socket from the request and the answer that opened it."""

    origin: Origin
    url: str
    request_headers: list[tuple[str, str]]
    # The routing hint, if pitap set it.
    hint: Change | None
    response_headers: list[tuple[str, str]] = field(default_factory=list)
    extensions: str = ""
    is_stale: Callable[[], bool] = bool
    carrier: SocketCarrier | None = None
