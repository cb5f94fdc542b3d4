"""`POST /feed` streams redacted copies of the turns in memory to the viewer, one JSON line each."""

import asyncio
import time
from contextlib import ExitStack, suppress

import msgspec
from tornado.iostream import StreamClosedError

from pitap.app.turns import Turns
from pitap.daemon.api import Endpoint
from pitap.features.viewer.copies import Limits, copy_of, key_of
from pitap.features.viewer.jobs import OwnCalls
from pitap.wire.turn import Exchange

_SHORTEST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 3
# Masking takes the processor from the proxy, so the feed rests this many times as long as it worked.
_REST_FACTOR = 4

# A turn's id, which it gets when it has ended and is stored, and its number of events.
type Progress = tuple[int | None, int]


class Feed(Endpoint):
    """Queues nothing: a slow viewer gets the turns as they are when it is ready for more."""

    async def post(self) -> None:
        changed = asyncio.Event()
        with ExitStack() as stack, suppress(StreamClosedError):
            for signal in (self.hub.hooks.turn_started, self.hub.hooks.turn_ended):
                stack.callback(signal.connect(lambda _: changed.set()))
            # An empty line tells the viewer that the daemon is there.
            self.write(b"\n")
            await self.flush()
            await self._follow(changed)

    async def _follow(self, changed: asyncio.Event) -> None:
        sent: dict[str, Progress] = {}
        while True:
            changed.clear()
            await self.hub.ledger.settle()
            started = time.process_time()
            sent = await self._send_news(sent)
            worked = time.process_time() - started
            if not self.hub.service(Turns).in_flight:
                await changed.wait()
            await asyncio.sleep(min(_SHORTEST_PAUSE_SECONDS + worked * _REST_FACTOR, _LONGEST_PAUSE_SECONDS))

    async def _send_news(self, sent: dict[str, Progress]) -> dict[str, Progress]:
        """Send each turn that has moved on since `sent`, and return how far each has come."""
        exchanges = [*self.hub.service(Turns).recent, *self.hub.service(OwnCalls).recent]
        exchanges.sort(key=lambda exchange: exchange.turn.started_at, reverse=True)
        progress = {}
        while exchanges:
            exchange = exchanges.pop()
            key = key_of(exchange)
            progress[key] = (exchange.turn.id, exchange.turn.events)
            if sent.get(key) != progress[key]:
                self.write(await asyncio.to_thread(self._line, exchange, with_body=key not in sent))
                await self.flush()
        return progress

    def _line(self, exchange: Exchange, *, with_body: bool) -> bytes:
        history = self.hub.settings.get().history
        limits = Limits(history.payloads, int(history.payload_megabytes * 2**20))
        return msgspec.json.encode(copy_of(exchange, limits, self.hub.secrets, with_body=with_body)) + b"\n"


ROUTES = [("/feed", Feed)]
