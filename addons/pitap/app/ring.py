"""The latest turns with their texts, bounded by count and by size."""

from collections.abc import Iterator
from dataclasses import replace

from pitap.settings.proxy import HistorySettings
from pitap.wire.turn import Exchange

# What a kept event costs beyond its bytes: its object and its place in the list.
_EVENT_OVERHEAD = 48


class Ring:
    def __init__(self) -> None:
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
        size = len(exchange.payload.body) if exchange.payload else 0
        size += exchange.event_bytes + _EVENT_OVERHEAD * len(exchange.events)
        if size > budget:
            # Too large by itself, but what was changed is still worth showing.
            exchange, size = replace(exchange, payload=None, events=[], event_bytes=0), 0
        self._size += size - self._held.get(key, (exchange, 0))[1]
        self._held[key] = exchange, size
        while len(self._held) > limits.payloads or self._size > budget:
            self._size -= self._held.pop(next(iter(self._held)))[1]
