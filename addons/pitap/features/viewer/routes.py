"""`POST /feed` streams redacted copies of the turns in memory to the viewer, one JSON line each."""

import asyncio
from contextlib import ExitStack, suppress

import msgspec
from tornado.iostream import StreamClosedError

from pitap.app.turns import Turns
from pitap.daemon.api import Endpoint
from pitap.features.viewer.copies import copy_of, key_of
from pitap.wire.turn import Exchange


class Feed(Endpoint):
    async def post(self) -> None:
        changed = asyncio.Event()
        with ExitStack() as stack, suppress(StreamClosedError):
            for signal in (self.hub.hooks.turn_started, self.hub.hooks.turn_ended):
                stack.callback(signal.connect(lambda _: changed.set()))
            await self.flush()
            await self._follow(changed)

    async def _follow(self, changed: asyncio.Event) -> None:
        """Nothing is queued: a slow viewer gets the ring as it is when it is ready for more."""
        sent: dict[str, bool] = {}
        while True:
            changed.clear()
            # A finished turn gets its id when it is stored.
            await self.hub.ledger.settle()
            ring = {key_of(exchange): exchange for exchange in self.hub.service(Turns).recent}
            sent = {key: ended for key, ended in sent.items() if key in ring}
            held = list(ring)
            for key in held:
                exchange = ring.pop(key)
                if sent.get(key) != (ended := exchange.turn.id is not None):
                    sent[key] = ended
                    self.write(await asyncio.to_thread(self._line, exchange, held))
                    await self.flush()
            await changed.wait()
            await asyncio.sleep(0.1)

    def _line(self, exchange: Exchange, held: list[str]) -> bytes:
        return msgspec.json.encode(copy_of(exchange, held, self.hub.secrets)) + b"\n"


ROUTES = [("/feed", Feed)]
