"""Plays a reply over SSE or a WebSocket."""

import asyncio
import json
import zlib

import brotli
from aiohttp import WSMsgType, web
from websockets.frames import Frame, Opcode

from .faults import Close, Cut, Status
from .request import zstd


async def play(reply, turn, stream):
    """Send the reply's events, and return its output items."""
    output = []
    for step in reply.script(turn, output):
        if isinstance(step, Close):
            await stream.close(step)
            break
        if isinstance(step, Status):
            await stream.send(step.frame())
            break
        if isinstance(step, dict | bytes):
            if isinstance(step, dict):
                step = step | {"sequence_number": len(turn.events)}
            await stream.send(step)
            if reply.pace:
                await asyncio.sleep(reply.pace)
        else:
            await step.strike(turn.connection)
    return output


def _serialise(event):
    if isinstance(event, bytes):
        return event
    # A lone surrogate has no UTF-8 form, and its backslash form is its JSON escape.
    return json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def _compressor(encoding):
    """Two functions: one compresses and flushes a chunk, the other ends the stream."""
    if encoding == "br":
        packer = brotli.Compressor()
        return lambda data: packer.process(data) + packer.flush(), packer.finish
    if encoding == "zstd":
        packer = zstd.ZstdCompressor()
        return lambda data: packer.compress(data, packer.FLUSH_BLOCK), packer.flush
    if encoding:
        packer = zlib.compressobj(wbits={"gzip": 31, "deflate": 15}[encoding])
        return lambda data: packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH), packer.flush
    return bytes, bytes


class _ExactResponse(web.StreamResponse):
    """aiohttp adds a Content-Type to a response without one; the Codex backend does not."""

    async def _write_headers(self):
        if self.headers.get("Content-Type") == "application/octet-stream":
            del self.headers["Content-Type"]
        await super()._write_headers()


class EventStream:
    def __init__(self, turn, reply, headers):
        self._turn, self._cut_at = turn, reply.cut_at
        self._compress, self._finish = _compressor(reply.encoding)
        described = {"Content-Type": reply.content_type, "Content-Encoding": reply.encoding}
        self.response = _ExactResponse(
            headers={k: v for k, v in (described | headers).items() if v is not None}
        )
        turn.sent = bytearray()

    async def open(self):
        await self.response.prepare(self._turn.http)

    async def send(self, event):
        self._turn.events.append(event)
        if isinstance(event, dict):
            event = b"event: %s\ndata: %s\n\n" % (event.get("type", "message").encode(), _serialise(event))
        await self._write(self._compress(event))

    async def close(self, _):
        pass

    async def end(self):
        await self._write(self._finish())
        await self.response.write_eof()

    async def _write(self, data):
        room = len(data) + 1 if self._cut_at is None else self._cut_at - len(self._turn.sent)
        if data := data[:room]:
            self._turn.sent += data
            await self.response.write(data)
        if room <= len(data):
            await Cut().strike(self._turn.connection)


class MessageStream:
    def __init__(self, turn, socket, cut_at=None):
        self._turn, self._socket, self._room = turn, socket, cut_at

    async def send(self, event):
        request = self._turn.body
        if isinstance(event, dict) and isinstance(request, dict) and "stream_id" in request:
            event = event | {"stream_id": request["stream_id"]}
        data = _serialise(event)
        if self._room is not None:
            if self._room < len(data):
                frame = Frame(Opcode.TEXT, data).serialize(mask=False)
                self._turn.http.transport.write(frame[: self._room - len(data)] if self._room else b"")
                await Cut().strike(self._turn.connection)
            self._room -= len(data)
        self._turn.events.append(event)
        await self._socket.send_frame(data, WSMsgType.TEXT)

    async def close(self, close):
        await self._socket.close(code=close.code, message=close.reason.encode())
