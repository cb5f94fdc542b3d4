"""Notes, for each turn, what `pitap why` will need once the request's text is gone."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor

from pitap.app.hub import Hub
from pitap.app.prices import costs
from pitap.app.signals import Notice
from pitap.features.insight import misses, tables
from pitap.features.insight.conversations import Conversations
from pitap.features.insight.diagnosis import swapped_model
from pitap.settings import Settings
from pitap.util.bounded import remember
from pitap.wire.payload import Payload
from pitap.wire.turn import Exchange, Turn

# The end of a turn is when the client sends its next request. Hashing waits until that has gone by.
_DELAY = 0.25
_MOST_WAITING_BYTES = 16 * 2**20
_REMEMBERED = 1000

_Ended = tuple[Turn, Payload, str | None, list[bytes]]


class Observer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # Touched by the worker alone, which also keeps the turns in order.
        self._conversations = Conversations()
        self._worker = ThreadPoolExecutor(1, "fingerprints")
        self._answers: dict[Exchange, list[bytes]] = {}
        self._waiting: list[_Ended] = []
        self._waiting_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self._told: dict[str | None, str] = {}

    def start(self) -> None:
        hooks = self._hub.hooks
        hooks.event("response.output_item.done").connect(self._item_done)
        hooks.turn_ended.connect(self._ended)
        self._hub.closing.push_async_callback(self.catch_up)

    async def catch_up(self) -> None:
        """Returns once the evidence of every ended turn is queued for the ledger."""
        self._hand_over()
        await asyncio.wrap_future(self._worker.submit(lambda: None))

    def _item_done(self, exchange: Exchange, event: bytes) -> None:
        self._answers.setdefault(exchange, []).append(event)

    def _ended(self, exchange: Exchange) -> None:
        turn, answer = exchange.turn, self._answers.pop(exchange, [])
        if (swap := swapped_model(turn)) and self._told.get(turn.session) != swap.text:
            remember(self._told, turn.session, swap.text, _REMEMBERED)
            self._hub.hooks.notice.send(Notice(swap.text, turn.session))
        if not exchange.payload or turn.kind not in ("turn", "prewarm"):
            return
        self._waiting.append((turn, exchange.payload, exchange.response_id, answer))
        self._waiting_bytes += len(exchange.payload.body)
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._hand_over()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_DELAY, self._hand_over)

    def _hand_over(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting, self._waiting, self._waiting_bytes, self._timer = self._waiting, [], 0, None
        settings = self._hub.settings.get()
        for ended in waiting:
            self._worker.submit(self._examine, settings, *ended)

    def _examine(
        self, settings: Settings, turn: Turn, payload: Payload, response_id: str | None, answer: list[bytes]
    ) -> None:
        try:
            noted, compared = self._conversations.observe(turn, payload, response_id, answer)
            noted.savings = _savings(turn, settings)
        except Exception as error:
            self._hub.faults.report("observer", error)
            return

        def store(db: sqlite3.Connection) -> None:
            # Both turns were queued before this write, so by now they have their ids.
            noted.previous_id = compared.id if compared else None
            if turn.id:
                tables.insert(db, turn.id, noted)
                misses.record(db, turn.id)

        self._hub.ledger.write(store)


def _savings(turn: Turn, settings: Settings) -> tuple[float, float] | None:
    """What a million tokens cost beyond the cached rate: written to the cache, and as other input."""
    rates = costs.rates(turn, settings)
    if rates is None:
        return None
    return round(rates.cache_write - rates.cached, 6), round(rates.input - rates.cached, 6)
