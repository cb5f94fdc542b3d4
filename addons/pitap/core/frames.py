"""WebSocket frames (RFC 6455) and their compression (RFC 7692), read without having to re-encode them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from websockets.speedups import apply_mask
from zlib_ng import zlib_ng

from pitap.core.codings import CORES, DeflateError
from pitap.core.errors import Uneditable

TEXT, BINARY, CLOSE = 1, 2, 8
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
        return int.from_bytes(self.data[:2]) if len(self.data) >= 2 else 1005


class MessageReader:
    """Splits one direction of a socket into messages. The bytes may be cut anywhere."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: list[bytes] = []
        self._held = self._needed = 0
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
        if self._pieces:
            self._pieces.append(data)
            self._held += len(data)
            if self._held < self._needed:
                return []
            data = b"".join(self._pieces)
            self._pieces = []
        messages, position, length = [], 0, len(data)
        while position < length:
            if length - position < 2:
                self._needed = 2
                break
            first, second = data[position], data[position + 1]
            size, start = second & 0x7F, position + 2
            if size > 125:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[position + 2 : start]) if start <= length else 0
            masked = second & 0x80
            start += 4 if masked else 0
            opcode, end = first & 0x0F, start + size
            if opcode < CLOSE and (opcode == 0) != bool(self._fragments):
                self.failure = "the WebSocket frames are out of order"
                break
            if size + self._fragment_bytes > self._limit:
                self.failure = f"a WebSocket message is larger than {self._limit // 2**20} MiB"
                break
            if end > length:
                self._needed = end - position
                break
            body = (
                apply_mask(memoryview(data)[start:end], data[start - 4 : start])
                if masked
                else data[start:end]
            )
            frame = Message(opcode, bool(first & 0x40), body, data[position:end])
            position = end
            if opcode >= CLOSE or (opcode and first & 0x80):
                messages.append(frame)
            elif message := self._add_fragment(frame, last=bool(first & 0x80)):
                messages.append(message)
        if position < length:
            self._pieces, self._held = [data[position:]], length - position
        return messages

    def _add_fragment(self, frame: Message, last: bool) -> Message | None:
        self._fragments.append(frame)
        self._fragment_bytes += len(frame.raw)
        if not last:
            return None
        parts, self._fragments, self._fragment_bytes = self._fragments, [], 0
        data, raw = b"".join(part.data for part in parts), b"".join(part.raw for part in parts)
        return Message(parts[0].opcode, parts[0].compressed, data, raw)


def frame(data: bytes, *, opcode: int = TEXT, compressed: bool = False, masked: bool = False) -> bytes:
    """One unfragmented message. A client's frames must be masked."""
    size = len(data)
    code, extension = (size, 0) if size < 126 else (126, 2) if size < 2**16 else (127, 8)
    head = bytes([0x80 | 0x40 * compressed | opcode, 0x80 * masked | code])
    head += size.to_bytes(extension) if extension else b""
    if not masked:
        return head + data
    key = os.urandom(4)
    return head + key + apply_mask(data, key)


class Inflater:
    """Inflates one direction's messages, in order."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._state = zlib_ng.decompressobj(-15)
        self._failure: str | None = None

    def content(self, message: Message) -> bytes:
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
        bits = re.search(r'client_max_window_bits\s*=\s*"?(\d+)', extensions)
        self._bits = max(9, min(15, int(bits[1]) if bits else 15))
        self._keeps_context = "client_no_context_takeover" not in extensions
        self._window = b""

    def deflate(self, content: bytes) -> bytes:
        """A large message is cut into slices, each primed with the text before it, for several cores."""
        window, text = 2**self._bits, memoryview(content)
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
