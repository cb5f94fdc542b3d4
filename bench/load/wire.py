"""The least of HTTP/1.1 and WebSocket framing that both ends need."""

import os
import struct
import zlib

from websockets.frames import apply_mask

TEXT, CLOSE, PING = 1, 8, 9
DEFLATE_TAIL = b"\x00\x00\xff\xff"


def head(first_line, headers):
    return "\r\n".join(
        [first_line, *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
    ).encode()


def exactly(stream, count):
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data


def read_head(stream):
    """The words of the first line, and the headers by lower-case name."""
    first = stream.readline().decode().split()
    if not first:
        raise EOFError
    headers = {}
    while line := stream.readline().decode().strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return first, headers


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def read_body(stream, headers):
    """Yield a body's pieces as they arrive."""
    if "chunked" not in headers.get("transfer-encoding", ""):
        yield exactly(stream, int(headers.get("content-length", 0)))
        return
    while size := int(stream.readline(), 16):
        yield exactly(stream, size + 2)[:-2]
    stream.readline()


def frame(data, *, deflater=None, masked=False):
    if deflater:
        data = (deflater.compress(data) + deflater.flush(zlib.Z_SYNC_FLUSH))[:-4]
    first, mask_bit = 0x80 | TEXT | (0x40 if deflater else 0), 0x80 if masked else 0
    if len(data) < 126:
        header = struct.pack("!BB", first, mask_bit | len(data))
    elif len(data) < 65536:
        header = struct.pack("!BBH", first, mask_bit | 126, len(data))
    else:
        header = struct.pack("!BBQ", first, mask_bit | 127, len(data))
    if not masked:
        return header + data
    mask = os.urandom(4)
    return header + mask + apply_mask(data, mask)


def read_message(stream):
    """A message as it came, for `open_message`: whether it is compressed, and its frames' masks and data."""
    compressed, frames = False, []
    while True:
        first, second = exactly(stream, 2)
        size = second & 0x7F
        if size >= 126:
            size = int.from_bytes(exactly(stream, 2 if size == 126 else 8))
        mask = exactly(stream, 4) if second & 0x80 else None
        data = exactly(stream, size)
        if first & 0x0F == CLOSE:
            raise EOFError
        if first & 0x0F >= PING:
            continue
        compressed |= bool(first & 0x40)
        frames.append((mask, data))
        if first & 0x80:
            return compressed, frames


def open_message(message, inflater):
    compressed, frames = message
    data = b"".join(apply_mask(data, mask) if mask else data for mask, data in frames)
    return inflater.decompress(data + DEFLATE_TAIL) if compressed else data
