"""The record of one request, which is also what an endpoint's handler is given."""

import email.parser
import email.policy
import gzip
import json
import time
import zlib
from compression import zstd
from dataclasses import dataclass, field
from typing import Any

import brotli
from aiohttp import web

from . import logins
from .faults import Status

DECODERS = {
    "identity": bytes,
    "zstd": zstd.decompress,
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
    "br": brotli.decompress,
}


@dataclass(eq=False)
class Request:
    standin: Any = field(repr=False)
    connection: Any = field(repr=False)
    http: web.BaseRequest = field(repr=False)
    method: str
    host: str
    path: str
    query: dict
    headers: Any = field(repr=False)  # Looked up in any letter case.
    header_list: list = field(repr=False)  # (name, value) pairs as they were sent.
    token: str = field(repr=False)
    login: str | None
    account: str | None
    raw: bytes = field(repr=False)  # As on the wire; for a WebSocket turn, the message.
    content: bytes = field(default=b"", repr=False)  # `raw` without its Content-Encoding.
    body: Any = field(default=None, repr=False)  # `content` as JSON, or None.
    match: dict = field(default_factory=dict, repr=False)  # The {placeholders} of the route.
    transport: str = "http"  # "sse" or "websocket" for a turn.
    status: int | None = None
    received_at: float = field(default_factory=time.monotonic, repr=False)
    # Turns alone have the rest.
    full_input: list = field(default_factory=list, repr=False)  # With what a continuation left out.
    response_id: str | None = None
    sent: bytes = field(default=b"", repr=False)  # The SSE body so far, as on the wire.
    events: list = field(default_factory=list, repr=False)  # Events sent so far.

    @classmethod
    async def read(cls, standin, connection, http):
        scheme, _, token = http.headers.get("Authorization", "").partition(" ")
        token = token if scheme == "Bearer" else ""
        login, account = logins.identify(token)
        return cls(
            standin=standin,
            connection=connection,
            http=http,
            method=http.method,
            host=connection.host,
            path=http.path,
            query=dict(http.query),
            headers=http.headers,
            header_list=[(name.decode(), value.decode("latin-1")) for name, value in http.raw_headers],
            token=token,
            login=login,
            account=account,
            raw=await http.content.read(),
        )

    def decode(self, encoding="identity"):
        try:
            self.content = DECODERS[encoding.lower()](self.raw)
        except KeyError, OSError, EOFError, zlib.error, zstd.ZstdError, brotli.error:
            raise Status.error(400, f"The body is not valid {encoding}.") from None
        try:
            self.body = json.loads(self.content.decode())
        except ValueError, RecursionError:
            self.body = None

    @property
    def upgrade(self):
        return self.headers.get("Upgrade", "").lower() == "websocket"

    @property
    def prompt(self):
        """The text of a turn's last user message."""
        for item in reversed(self.full_input):
            if item.get("role") == "user":
                content = item["content"]
                return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
        return ""

    def parts(self):
        """A multipart body by field name. A part has `get_filename()` and `get_payload(decode=True)`."""
        head = f"Content-Type: {self.headers.get('Content-Type', '')}\r\n\r\n".encode()
        form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + self.content)
        return {part.get_param("name", header="content-disposition"): part for part in form.iter_parts()}

    async def websocket(self, headers=None, **options):
        """Accept the upgrade, with permessage-deflate if it is offered. The handler returns the socket."""
        socket = web.WebSocketResponse(max_msg_size=0, **options)
        if not socket.can_prepare(self.http).ok:
            raise Status.error(400, "Expected a WebSocket upgrade.")
        socket.headers.update(headers or {})
        self.status = 101
        await socket.prepare(self.http)
        return socket
