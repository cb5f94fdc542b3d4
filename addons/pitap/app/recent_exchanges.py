"""The latest turns with their texts, bounded by count and by size."""

from collections.abc import Iterator
from dataclasses import replace

from pitap.settings.proxy import HistorySettings
from pitap.wire.turn import Exchange

# What a kept event costs beyond its bytes: its object and its place in the list.
_EVENT_OVERHEAD = 48


class RecentExchanges:
    """Holds the latest exchanges, and drops the oldest to stay within the user's limits."""

    def __init__(self) -> None:
        # Each exchange with its size, by the identity of its turn.
        self._held: dict[int, tuple[Exchange, int]] = {}
        self._size = 0
        # The part of the limit that whole sessions take up. Their keeper sets it.
        self.reserved_bytes = 0

    def __iter__(self) -> Iterator[Exchange]:
        """Oldest first."""
        return iter([exchange for exchange, _ in self._held.values()])

    def put(self, exchange: Exchange, limits: HistorySettings) -> None:
        """Add a turn, or weigh it again now that it has its answer."""
        key = id(exchange.turn)
        budget = max(0, limits.payload_megabytes * 2**20 - self.reserved_bytes)
        size = exchange.event_bytes + _EVENT_OVERHEAD * len(exchange.events)
        if exchange.payload:
            size += len(exchange.payload.body)
        if size > budget:
            # Too large by itself, but what was changed is still worth showing.
            exchange = replace(exchange, payload=None, events=[], event_bytes=0)
            size = 0
        _, earlier_size = self._held.get(key, (exchange, 0))
        self._held[key] = exchange, size
        self._size += size - earlier_size
        while len(self._held) > limits.payloads or self._size > budget:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        _, size = self._held.pop(next(iter(self._held)))
        self._size -= size
