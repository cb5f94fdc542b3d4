"""Sends a long session's history ahead of the prompt, with `generate: false`."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pitap.app.live_turn import LiveTurn
from pitap.features.native.items import kind
from pitap.features.native.service import Native
from pitap.features.socket.delivery import Delivery
from pitap.features.socket.errors import NotCarried
from pitap.features.socket.from_sse import can_carry
from pitap.features.socket.history import WholeRequest
from pitap.features.socket.session_socket import SessionSocket
from pitap.features.socket.upgrade import Upgrade
from pitap.pi.session import PiSession
from pitap.proxy.requests import Outgoing
from pitap.wire import redact
from pitap.wire.payload import Payload, encode
from pitap.wire.turn import Origin

# Less than this is uploaded in no time that anybody would notice.
_LEAST_BYTES = 64 * 1024
# A prompt that comes meanwhile waits, since it would have to upload the same.
_TIMEOUT_SECONDS = 15


class Preload:
    """Preloads one pi's session, until that fails once."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._hub = pi.hub
        self._has_failed = False

    async def send(self, socket: SessionSocket, upgrade: Upgrade) -> None:
        """Send the history, if it is long and the socket has none. Raises PitapError."""
        origin = replace(upgrade.origin, transport="websocket", model=self._pi.session.model)
        if self._has_failed or not self._hub.service(Native).is_on("preload", origin, origin.model):
            return
        if socket.history and socket.history.options.get("model") == encode(origin.model):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                outgoing = await self._request(origin)
                # A prompt that is waiting already gains nothing.
                if outgoing and outgoing.draft and not socket.is_busy:
                    upgrade = upgrade.with_headers(outgoing.draft.headers)
                    live = outgoing.begin(self._hub, upgrade.url, redact.headers(upgrade.headers))
                    await self._deliver(socket, upgrade, live)

    async def _request(self, origin: Origin) -> Outgoing | None:
        """pi's next request without the prompt, edited as that one will be."""
        body = await self._pi.link.ask("preview")
        if not isinstance(body, str) or len(body) < _LEAST_BYTES:
            return None
        payload = Payload(body.encode())
        items = payload.items("input")
        # pi puts a change of effort after the prompt.
        if items and kind(items[-1]) == "configuration_update":
            items.pop()
        original = Outgoing(origin, payload.edited({"input": encode(items)}))
        await original.prepare(self._hub)
        outgoing = original.edited(self._hub)
        if not (outgoing.payload and can_carry(outgoing.payload)):
            return None
        outgoing.payload = outgoing.payload.edited({"generate": encode(False)})
        return outgoing

    async def _deliver(self, socket: SessionSocket, upgrade: Upgrade, live: LiveTurn) -> None:
        assert live.exchange.payload
        delivery = Delivery(self._hub, socket, upgrade, WholeRequest.of(live.exchange.payload), live.exchange)
        try:
            await delivery.start()
            async for events in delivery.events():
                for event in events:
                    live.event(event.data)
            live.close("server")
        except NotCarried:
            live.close("proxy", error="no_websocket")
        finally:
            live.close("proxy")
            delivery.release()
            self._has_failed = delivery.history is None
