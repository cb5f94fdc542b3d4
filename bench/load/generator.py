"""The load generator: one connection that sends prepared turns and notes when events arrive."""

import base64
import json
import re
import socket
import ssl
import time
import uuid
import zlib
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from websockets.utils import generate_key

from tests.standin import API_KEY, CODEX, logins
from tests.standin.request import zstd
from tests.support.client import PI_AGENT, encode

from . import wire
from .contexts import coding_context, request_body
from .upstream import digest

DEPARTURE = re.compile(rb'" t=(\d+);"')


@dataclass(frozen=True)
class Kind:
    login: str
    websocket: bool
    compressed: bool


HTTP = Kind(API_KEY, websocket=False, compressed=False)
ZSTD = Kind(CODEX, websocket=False, compressed=True)
# Both negotiate permessage-deflate. pi sends its own frames uncompressed; Codex CLI compresses them.
WEBSOCKET = Kind(CODEX, websocket=True, compressed=False)
DEFLATE = Kind(CODEX, websocket=True, compressed=True)


class Payload:
    """A turn as bytes for the wire, made ahead of time."""

    def __init__(self, kind, size, seed=0):
        items = coding_context(size, seed)
        body = request_body(items)
        self.digest = digest(items)
        if kind.websocket:
            message = encode({"type": "response.create"} | body)
            self.plain = wire.frame(message, masked=True)
            deflater = zlib.compressobj(wbits=-15) if kind.compressed else None
            self.data = wire.frame(message, deflater=deflater, masked=True)
        else:
            self.data = zstd.compress(encode(body)) if kind.compressed else encode(body)


@dataclass
class Result:
    wait_ms: float
    delays_ms: list  # From each delta's departure to its arrival.
    arrived: dict  # The upstream's account of the request.


def tunnel(route, host):
    """A TLS connection to `host` through a route."""
    proxy = urlsplit(route.url)
    raw = socket.create_connection((proxy.hostname, proxy.port), timeout=60)
    raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    headers = {"host": f"{host}:443"}
    if proxy.username:
        secret = unquote(f"{proxy.username}:{proxy.password}").encode()
        headers["proxy-authorization"] = f"Basic {base64.b64encode(secret).decode()}"
    raw.sendall(wire.head(f"CONNECT {host}:443 HTTP/1.1", headers))
    _expect(raw.makefile("rb", 0), "200")
    return ssl.create_default_context(cafile=route.ca_file).wrap_socket(raw, server_hostname=host)


def _expect(stream, status):
    first, headers = wire.read_head(stream)
    assert first[1] == status, f"expected {status}, got {' '.join(first)}"
    return headers


class Session:
    def __init__(self, route, kind, tokens, *, events=1, rate=1000):
        self._kind, self._events = kind, events
        codex = kind.login == CODEX
        host = "chatgpt.com" if codex else "api.openai.com"
        self._path = "/backend-api/codex/responses" if codex else "/v1/responses"
        self._headers = {
            "host": host,
            "authorization": f"Bearer {tokens[kind.login]}",
            "user-agent": PI_AGENT,
            "session-id": uuid.uuid4(),
            "x-bench-stream": f"{events} {rate}",
        } | ({"chatgpt-account-id": logins.ACCOUNT, "originator": "pi"} if codex else {})
        self._tls = tunnel(route, host)
        self._stream = self._tls.makefile("rb", 1 << 16)
        if kind.websocket:
            self._upgrade()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self._tls.close()

    def _upgrade(self):
        offer = {
            "connection": "upgrade",
            "upgrade": "websocket",
            "openai-beta": "responses_websockets=2026-02-06",
            "sec-websocket-key": generate_key(),
            "sec-websocket-version": 13,
            "sec-websocket-extensions": "permessage-deflate; client_max_window_bits",
        }
        self._tls.sendall(wire.head(f"GET {self._path} HTTP/1.1", self._headers | offer))
        self._deflate = "permessage-deflate" in _expect(self._stream, "101").get(
            "sec-websocket-extensions", ""
        )
        self._inflater = zlib.decompressobj(-15)

    def _request(self, payload):
        if self._kind.websocket:
            return payload.data if self._deflate else payload.plain
        described = {"content-type": "application/json", "content-length": len(payload.data)}
        encoding = {"content-encoding": "zstd"} if self._kind.compressed else {}
        return wire.head(f"POST {self._path} HTTP/1.1", self._headers | described | encoding) + payload.data

    def _receive(self):
        """Yield the JSON of each event of one answer."""
        if self._kind.websocket:
            event = b""
            while b'"response.completed"' not in event and b'"error"' not in event:
                yield (event := wire.open_message(wire.read_message(self._stream), self._inflater))
            return
        rest = b""
        for piece in wire.read_body(self._stream, _expect(self._stream, "200")):
            *events, rest = (rest + piece).split(b"\n\n")
            yield from (event.partition(b"data: ")[2] for event in events)

    def warm_up(self, payload):
        """Make a proxy that connects upstream lazily do so now. A WebSocket's handshake already has."""
        if not self._kind.websocket:
            usual = self._headers, self._events
            self._headers, self._events = self._headers | {"x-bench-stream": "1 1000"}, 1
            self.turn(payload)
            self._headers, self._events = usual

    def turn(self, payload):
        request = self._request(payload)
        start = time.monotonic_ns()
        self._tls.sendall(request)
        events = [(time.monotonic_ns(), event) for event in self._receive()]
        delays = [(at - int(sent[1])) / 1e6 for at, event in events if (sent := DEPARTURE.search(event))]
        assert len(delays) == self._events, f"{len(delays)} of {self._events} deltas came, then {events[-1]}"
        arrived = json.loads(events[-1][1])["response"]["metadata"]
        assert arrived["input"] == payload.digest, "the input was altered on its way"
        return Result((events[0][0] - start) / 1e6, delays, arrived)


def download(route, blocks):
    """Fetch from a host that is only tunnelled, and return the megabytes a second."""
    host, buffer = "git.example.test", bytearray(1 << 20)
    with tunnel(route, host) as tls, tls.makefile("rb") as stream:
        start = time.perf_counter()
        tls.sendall(wire.head(f"GET /large/{blocks} HTTP/1.1", {"host": host}))
        size = int(_expect(stream, "200")["content-length"])
        assert sum(stream.readinto(buffer) for _ in range(blocks)) == size
        return size / 1e6 / (time.perf_counter() - start)
