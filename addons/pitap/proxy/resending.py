"""Finds the requests that OpenAI turned down for a tier of pitap's, which are then sent without it."""

from dataclasses import dataclass

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.live_turn import LiveTurn
from pitap.app.tiers.tiering import Tiering
from pitap.proxy.lanes import lane_of
from pitap.util.fields import parse_object, text

_FAILURES = ("error", "response.failed")


def sets_tier(draft: Draft) -> bool:
    """Whether pitap put a tier in the request. Only then is an error worth holding back."""
    return draft.updates.get("service_tier") is not None


def rejects_tier(hub: Hub, live: LiveTurn, draft: Draft, error: bytes, status: int | None = None) -> bool:
    """Whether the error rejects pitap's tier. If so, the next draft of the request goes without it."""
    if not hub.service(Tiering).tier_rejected(draft, error, status):
        return False
    live.exchange.notes.append("OpenAI rejected the tier, so the request was sent again without it")
    return True


@dataclass
class TieredRequest:
    """A request on a WebSocket that has a tier of pitap's."""

    live: LiveTurn
    draft: Draft
    compressed: bool


class Unanswered:
    """The tiered requests on one socket whose answers have not begun, at most one in each lane."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._by_lane: dict[str | None, TieredRequest] = {}

    def __bool__(self) -> bool:
        return bool(self._by_lane)

    def add(self, request: TieredRequest) -> None:
        self._by_lane[lane_of(request.draft.payload)] = request

    def forget(self, lane: str | None) -> None:
        self._by_lane.pop(lane, None)

    def rejected_by(self, data: bytes) -> TieredRequest | None:
        """The request whose tier this event rejects, if any. Each request is judged by its first event."""
        if not self._by_lane:
            return None
        event = parse_object(data)
        event_type = text(event.get("type")) or ""
        # Others, such as a reading of the quota, are about the socket.
        if event_type != "error" and not event_type.startswith("response."):
            return None
        request = self._by_lane.pop(text(event.get("stream_id")), None)
        if request and event_type in _FAILURES and rejects_tier(self._hub, request.live, request.draft, data):
            return request
        return None
