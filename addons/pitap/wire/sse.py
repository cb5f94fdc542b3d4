"""Splits a stream of server-sent events into the data of each event."""

import re

from pitap.util.errors import PitapError
from pitap.util.fields import parse_object

MAX_EVENT = 64 * 2**20
# The last event of Chat Completions.
DONE = b"[DONE]"
# What nearly every chunk is.
_ONE_EVENT = re.compile(rb"(?:event:[^\r\n]*+\n)?data: ([^\r\n]*+)\n\n")


class SseParser:
    """An incremental parser that refuses an event larger than `limit`."""

    def __init__(self, limit: int = MAX_EVENT) -> None:
        self._limit = limit
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._size = 0
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes. Chunks may be cut anywhere."""
        is_between_events = not (self._partial or self._data or self._after_cr)
        if is_between_events and len(chunk) <= self._limit and (whole := _ONE_EVENT.fullmatch(chunk)):
            self._size = 0
            return [whole[1]]
        return self._read_lines(chunk)

    def _read_lines(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_cr and chunk.startswith(b"\n"):
            chunk = chunk[1:]
        self._after_cr = chunk[-1:] == b"\r"
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial.clear()
        self._size += len(chunk)
        events = []
        for line in lines:
            if not line:
                if self._data:
                    events.append(b"\n".join(self._data))
                    self._data.clear()
                self._size = len(rest)
            elif line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
        if rest:
            self._partial.append(rest)
        if self._size > self._limit:
            raise PitapError(f"An event of the answer is larger than {self._limit // 2**20} MiB.")
        return events

    def end(self) -> list[bytes]:
        """The last event, if the body ended with no blank line after it, but the event is whole."""
        return [event for event in self.feed(b"\n\n\n") if event == DONE or parse_object(event)]
