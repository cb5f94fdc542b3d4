"""HTTP content codings, decoded piece by piece and never beyond a limit."""

import os
from compression import zstd
from typing import Any

import brotli
from zlib_ng import zlib_ng

from pitap.util.errors import Uneditable

# How many cores compress one large body.
CORES = min(4, os.cpu_count() or 1)
_SHARED_ABOVE = 2**20
_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}
# zlib-ng's type stubs declare its error class as an instance.
DeflateError: type[Exception] = zlib_ng.error  # type: ignore[assignment]
_ERRORS: tuple[type[Exception], ...] = (zstd.ZstdError, DeflateError, brotli.error, EOFError)


def normalized(header: str) -> str:
    """The coding that a Content-Encoding header names; empty for none."""
    coding = header.strip().lower()
    return "" if coding == "identity" else coding


class Decoder:
    """Decodes one body. `limit` bounds what one piece may expand to. Every failure is an Uneditable."""

    def __init__(self, coding: str, limit: int) -> None:
        if coding not in ("zstd", "br", *_WINDOW_BITS):
            raise Uneditable("the body's Content-Encoding is unknown")
        self._coding = coding
        self._limit = limit
        self._state = self._start()

    def _start(self) -> Any:
        if self._coding == "br":
            return brotli.Decompressor()
        if self._coding == "zstd":
            return zstd.ZstdDecompressor()
        return zlib_ng.decompressobj(_WINDOW_BITS[self._coding])

    @property
    def finished(self) -> bool:
        if self._coding == "br":
            return bool(self._state.is_finished())
        return bool(self._state.eof)

    def feed(self, data: bytes) -> bytes:
        """Decode the next piece."""
        pieces = []
        room = self._limit + 1
        try:
            while data:
                piece, data = self._step(data, room)
                pieces.append(piece)
                room -= len(piece)
                if room <= 0:
                    raise Uneditable(f"the body is larger than {self._limit // 2**20} MiB")
        except _ERRORS:
            raise Uneditable(f"the body is not valid {self._coding}") from None
        return b"".join(pieces)

    def _step(self, data: bytes, room: int) -> tuple[bytes, bytes]:
        """At most about `room` decoded bytes, and the input that follows the end of a stream."""
        if self._coding == "br":
            return self._state.process(data, output_buffer_limit=room), b""
        # zstd and gzip allow one stream after another.
        if self._state.eof:
            self._state = self._start()
        return self._state.decompress(data, room), self._state.unused_data


def decode(body: bytes, coding: str, limit: int) -> bytes:
    """Decode a whole body. Raises Uneditable."""
    decoder = Decoder(coding, limit)
    decoded = decoder.feed(body)
    if not decoder.finished:
        raise Uneditable(f"the {coding} body is cut short")
    return decoded


def encode(body: bytes, coding: str) -> bytes:
    """Compress at the levels that clients use, so that an edited request is no larger than it came."""
    if coding == "zstd":
        option = zstd.CompressionParameter
        options: dict[int, int] = {option.compression_level: 3}
        # The upper bound is 0 where the library was built without threads.
        if len(body) > _SHARED_ABOVE and option.nb_workers.bounds()[1]:
            options |= {option.nb_workers: CORES, option.job_size: len(body) // CORES + 1}
        return zstd.compress(body, options=options)
    if coding == "br":
        return bytes(brotli.compress(body, quality=5))
    return zlib_ng.compress(body, 6, _WINDOW_BITS[coding])
