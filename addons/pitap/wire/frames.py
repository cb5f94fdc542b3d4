"""WebSocket frames (RFC 6455) and their compression (RFC 7692), read without having to re-encode them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from websockets.speedups import apply_mask
from zlib_ng import zlib_ng

from pitap.util.errors import Uneditable
from pitap.wire.codings import CORES, DeflateError

TEXT = 1
BINARY = 2
CLOSE = 8
# Bits of a frame's first byte, and then of its second.
_FINAL = 0x80
_COMPRESSED = 0x40
_OPCODE = 0x0F
_MASKED = 0x80
_SIZE = 0x7F
# These sizes stand for a real one in the next so many bytes.
_LONG_SIZES = {126: 2, 127: 8}
_NO_CLOSE_CODE = 1005
_FLUSH_TAIL = b"\x00\x00\xff\xff"
_SMALLEST_SLICE = 2**16
_WORKERS = ThreadPoolExecutor(CORES, "deflate")


class Message(NamedTuple):
    """A data message, or a control frame."""

    opcode: int
    compressed: bool
    # Unmasked, but not yet inflated.
    data: bytes
    # The frames exactly as they came.
    raw: bytes

    @property
    def close_code(self) -> int:
        if len(self.data) < 2:
            return _NO_CLOSE_CODE
        return int.from_bytes(self.data[:2])


class _Head(NamedTuple):
    """What precedes a frame's data. `start` and `end` are the data's place in the buffer."""

    opcode: int
    final: bool
    compressed: bool
    masked: bool
    start: int
    end: int


def _read_head(data: bytes, position: int) -> _Head | None:
    """The head of the frame at `position`, or None if it has not all arrived."""
    if len(data) - position < 2:
        return None
    first = data[position]
    second = data[position + 1]
    start = position + 2
    size = second & _SIZE
    if size in _LONG_SIZES:
        start += _LONG_SIZES[size]
        size = int.from_bytes(data[position + 2 : start])
    masked = bool(second & _MASKED)
    if masked:
        start += 4
    if start > len(data):
        return None
    return _Head(
        first & _OPCODE, bool(first & _FINAL), bool(first & _COMPRESSED), masked, start, start + size
    )


class MessageReader:
    """Splits one direction of a socket into messages. The bytes may be cut anywhere."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: list[bytes] = []
        self._held = 0
        self._needed = 0
        self._fragments: list[Message] = []
        self._fragment_bytes = 0
        # Set on reaching what is not a WebSocket frame, or a message over the limit. Stop feeding then.
        self.failure: str | None = None

    @property
    def between_messages(self) -> bool:
        return not (self._pieces or self._fragments)

    def unread(self) -> bytes:
        """The bytes that no message has covered."""
        return b"".join([*(fragment.raw for fragment in self._fragments), *self._pieces])

    def feed(self, data: bytes) -> list[Message]:
        """The messages that these bytes complete."""
        if self._pieces:
            self._pieces.append(data)
            self._held += len(data)
            if self._held < self._needed:
                return []
            data = b"".join(self._pieces)
            self._pieces = []
        messages = []
        position = 0
        self._needed = 0
        while position < len(data):
            head = _read_head(data, position)
            if not head:
                break
            self.failure = self._objection(head)
            if self.failure:
                break
            if head.end > len(data):
                self._needed = head.end - position
                break
            part = Message(head.opcode, head.compressed, _unmasked(data, head), data[position : head.end])
            position = head.end
            message = self._assemble(part, head.final)
            if message:
                messages.append(message)
        if position < len(data):
            self._pieces = [data[position:]]
            self._held = len(data) - position
        return messages

    def _objection(self, head: _Head) -> str | None:
        continues = head.opcode == 0
        if head.opcode < CLOSE and continues != bool(self._fragments):
            return "the WebSocket frames are out of order"
        if head.end - head.start + self._fragment_bytes > self._limit:
            return f"a WebSocket message is larger than {self._limit // 2**20} MiB"
        return None

    def _assemble(self, part: Message, final: bool) -> Message | None:
        """The message that this frame completes, if any. A control frame may come between fragments."""
        if part.opcode >= CLOSE or (final and not self._fragments):
            return part
        self._fragments.append(part)
        self._fragment_bytes += len(part.raw)
        if not final:
            return None
        parts = self._fragments
        self._fragments = []
        self._fragment_bytes = 0
        data = b"".join(part.data for part in parts)
        raw = b"".join(part.raw for part in parts)
        return Message(parts[0].opcode, parts[0].compressed, data, raw)


def _unmasked(data: bytes, head: _Head) -> bytes:
    if not head.masked:
        return data[head.start : head.end]
    return apply_mask(memoryview(data)[head.start : head.end], data[head.start - 4 : head.start])


def frame(data: bytes, *, opcode: int = TEXT, compressed: bool = False, masked: bool = False) -> bytes:
    """One unfragmented message. A client's frames must be masked."""
    size = len(data)
    if size < 126:
        head = bytearray([0, size])
    elif size < 2**16:
        head = bytearray([0, 126]) + size.to_bytes(2)
    else:
        head = bytearray([0, 127]) + size.to_bytes(8)
    head[0] = _FINAL | opcode
    if compressed:
        head[0] |= _COMPRESSED
    if not masked:
        return bytes(head) + data
    head[1] |= _MASKED
    key = os.urandom(4)
    return bytes(head) + key + apply_mask(data, key)


class Inflater:
    """Inflates one direction's messages, in order."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._state = zlib_ng.decompressobj(-15)
        self._failure: str | None = None

    def content(self, message: Message) -> bytes:
        """The message's data, inflated if need be. Raises Uneditable."""
        if not message.compressed:
            return message.data
        if not self._failure:
            try:
                content = self._state.decompress(message.data + _FLUSH_TAIL, self._limit + 1)
                if self._state.eof:
                    self._state = zlib_ng.decompressobj(-15)
                if len(content) <= self._limit:
                    return content
                self._failure = f"a WebSocket message is larger than {self._limit // 2**20} MiB"
            except DeflateError:
                self._failure = "a WebSocket message is not valid deflate"
        # Later messages refer back to this one, so they cannot be read either.
        raise Uneditable(self._failure)


class Deflater:
    """Compresses a client's messages as the server's Sec-WebSocket-Extensions header allows."""

    def __init__(self, extensions: str) -> None:
        self._bits = 15
        agreed = re.search(r'client_max_window_bits\s*=\s*"?(\d+)', extensions)
        if agreed:
            self._bits = max(9, min(15, int(agreed[1])))
        self._keeps_context = "client_no_context_takeover" not in extensions
        self._window = b""

    def deflate(self, content: bytes) -> bytes:
        """Compress one message.

        A large one is cut into slices for several cores, each primed with the text before it.
        """
        window = 2**self._bits
        text = memoryview(content)
        step = max(_SMALLEST_SLICE, len(content) // CORES + 1)

        def deflate_slice(start: int) -> bytes:
            before = bytes(text[start - window : start]) if start else self._window
            state = zlib_ng.compressobj(6, wbits=-self._bits, zdict=before)
            return state.compress(text[start : start + step]) + state.flush(zlib_ng.Z_SYNC_FLUSH)

        others = [_WORKERS.submit(deflate_slice, start) for start in range(step, len(content), step)]
        deflated = b"".join([deflate_slice(0), *(other.result() for other in others)])
        if self._keeps_context:
            self._window = (self._window + content[-window:])[-window:]
        return deflated.removesuffix(_FLUSH_TAIL)
