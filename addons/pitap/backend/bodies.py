"""Builds the requests of pitap's own calls, without holding up the event loop on a large body."""

import asyncio
import io
import json
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, TypedDict

import httpx

from pitap.backend.credentials import Credential

_PIECE = 2**18
_CONNECT_TIMEOUT_SECONDS = 15


class Options(TypedDict, total=False):
    """What a call may say beyond its method, URL and credential."""

    # The body, as one of: a JSON value; bytes; a multipart form of (file name, content, media type).
    # Within `json`, bytes stand for a string that needs no escaping, such as base64.
    json: Any
    content: bytes
    files: Mapping[str, tuple[str, bytes, str]]
    # Text fields beside `files`.
    fields: Mapping[str, str]
    headers: Mapping[str, str]
    # Seconds for the whole call, the answer's last byte included. Default 30.
    timeout: float
    # Bytes of the answer, after decompression. Default 4 MiB.
    limit: int
    # False keeps the service's own text out of errors.
    quote_errors: bool


async def build_request(
    method: str, url: httpx.URL, credential: Credential, options: Options
) -> httpx.Request:
    headers = httpx.Headers({"Accept": "application/json"})
    content: bytes | AsyncIterator[bytes] | None = options.get("content")
    if "json" in options:
        pieces = await asyncio.to_thread(list, _encode(options["json"]))
        size = sum(map(len, pieces))
        content = b"".join(pieces) if size <= _PIECE else _one_by_one(pieces)
        headers.update({"Content-Type": "application/json", "Content-Length": str(size)})
    headers.update(options.get("headers", {}))
    headers.update({"Accept-Encoding": "gzip", **credential.headers()})
    return httpx.Request(
        method,
        url,
        headers=headers,
        content=content,
        files={
            key: (name, io.BytesIO(data), kind)
            for key, (name, data, kind) in options.get("files", {}).items()
        },
        data=options.get("fields"),
        extensions={"timeout": {"connect": _CONNECT_TIMEOUT_SECONDS}},
    )


async def _one_by_one(pieces: list[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece


def _encode(value: Any) -> Iterator[bytes]:
    """JSON in small steps: one call on a 50 MB string would hold the GIL, and with it the event loop."""
    if isinstance(value, dict):
        yield b"{"
        for index, (key, item) in enumerate(value.items()):
            if index:
                yield b","
            yield json.dumps(str(key)).encode() + b":"
            yield from _encode(item)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for index, item in enumerate(value):
            if index:
                yield b","
            yield from _encode(item)
        yield b"]"
    elif isinstance(value, bytes):
        yield b'"'
        for start in range(0, len(value), _PIECE):
            yield value[start : start + _PIECE]
        yield b'"'
    elif isinstance(value, str) and len(value) > _PIECE:
        yield b'"'
        for start in range(0, len(value), _PIECE):
            yield json.dumps(value[start : start + _PIECE])[1:-1].encode()
        yield b'"'
    else:
        yield json.dumps(value, allow_nan=False).encode()
