from contextlib import suppress
from dataclasses import replace

from pitap.app.hub import Hub
from pitap.app.recent_exchanges import RecentExchanges
from pitap.util.errors import Uneditable
from pitap.wire.hosts import OWN_CLIENT
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange


class OwnCalls:
    """The latest calls of pitap's own tools, which the ring of proxied turns leaves out."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.recent = RecentExchanges()
        hub.hooks.turn_ended.connect(self._keep)

    def _keep(self, exchange: Exchange) -> None:
        if exchange.origin.client != OWN_CLIENT:
            return
        limits = self._hub.settings.get().history
        # A picture is megabytes, and these calls must not double the memory that the user allows.
        share = {"payload_megabytes": max(1, limits.payload_megabytes // 8)}
        shown = replace(exchange, payload=_payload(exchange), own_request=None)
        self.recent.put(shown, limits.model_copy(update=share))


def _payload(exchange: Exchange) -> Payload | None:
    with suppress(Uneditable):
        return Payload(exchange.own_request or b"")
    return None


def start(hub: Hub) -> None:
    hub.service(OwnCalls)
