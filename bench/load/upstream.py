"""The light upstream: a loopback CONNECT proxy that answers for OpenAI's hosts itself and never dials out.

It sends its first event the moment a request's last byte is in. A request's `x-bench-stream: COUNT RATE`
header asks for that many deltas, each carrying its time of departure. The final event reports what arrived.
"""

import base64
import contextlib
import hashlib
import json
import random
import socket
import socketserver
import time
import zlib

from websockets.utils import accept_key

from tests.standin import Usage
from tests.standin.catalog import Catalog
from tests.standin.certificates import server_context
from tests.standin.endpoints.downloads import BLOCK
from tests.standin.request import DECODERS

from . import wire
from .service import serve_until_input_ends

HOSTS = ("api.openai.com", "chatgpt.com", "git.example.test")
DELTA = (
    b'{"type":"response.output_text.delta","sequence_number":%d,"item_id":"msg_%s","output_index":0,'
    b'"content_index":0,"delta":" t=%d;","logprobs":[],"obfuscation":"%s"}'
)
RESPONSE = {"id": "resp_bench", "object": "response", "model": "gpt-6.1-sol", "output": []}
# Time for the first event to reach the client before decoding the request competes for the processor.
HEAD_START = 0.01


def digest(items):
    return hashlib.sha256(json.dumps(items).encode()).hexdigest()


def _event(kind, **response):
    return kind, json.dumps({"type": kind, "response": RESPONSE | response}, separators=(",", ":")).encode()


CREATED = _event("response.created", status="in_progress")


def _answer(headers, size, decode):
    """Yield each event's type and JSON when it is due."""
    yield CREATED
    time.sleep(HEAD_START)
    count, rate = map(int, headers.get("x-bench-stream", "1 1000").split())
    start, item = time.monotonic(), random.randbytes(25).hex().encode()
    for number in range(count):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        padding = base64.b64encode(random.randbytes(9))
        yield "response.output_text.delta", DELTA % (number, item, time.monotonic_ns(), padding)
    body = json.loads(decode())
    arrived = {"bytes": size, "tier": body.get("service_tier"), "input": digest(body["input"])}
    usage = Usage(output=count).wire()
    yield _event("response.completed", status="completed", usage=usage, metadata=arrived)


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError, EOFError):
            (method, target, _), _ = wire.read_head(self.request.makefile("rb", 0))
            host = target.removesuffix(":443")
            if method != "CONNECT" or host not in HOSTS:
                self.request.sendall(wire.head("HTTP/1.1 403 Forbidden", {"content-length": 0}))
                return
            self.request.sendall(wire.head("HTTP/1.1 200 Connection established", {}))
            with server_context(host).wrap_socket(self.request, server_side=True) as self.tls:
                self.stream = self.tls.makefile("rb", 1 << 16)
                with self.stream:
                    while True:
                        self.serve_request()

    def serve_request(self):
        (method, path, _), headers = wire.read_head(self.stream)
        raw = b"".join(wire.read_body(self.stream, headers))
        if "sec-websocket-key" in headers:
            self.serve_websocket(headers)
        elif method == "POST" and path.endswith("/responses"):
            self.serve_events(headers, raw)
        elif path.startswith("/large/"):
            blocks = int(path.removeprefix("/large/"))
            self.tls.sendall(wire.head("HTTP/1.1 200 OK", {"content-length": blocks * len(BLOCK)}))
            for _ in range(blocks):
                self.tls.sendall(BLOCK)
        else:
            found = "/codex/models" in path
            body = json.dumps({"models": [*Catalog().models.values()]} if found else {"detail": "Not Found"})
            described = {"content-type": "application/json", "content-length": len(body)}
            status = "200 OK" if found else "404 Not Found"
            self.tls.sendall(wire.head(f"HTTP/1.1 {status}", described) + body.encode())

    def serve_events(self, headers, raw):
        decoder = DECODERS[headers.get("content-encoding", "identity")]
        described = {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"}
        pending = wire.head("HTTP/1.1 200 OK", described)
        for kind, event in _answer(headers, len(raw), lambda: decoder(raw)):
            self.tls.sendall(pending + wire.chunk(b"event: %s\ndata: %s\n\n" % (kind.encode(), event)))
            pending = b""
        self.tls.sendall(wire.chunk(b""))

    def serve_websocket(self, headers):
        accepted = {
            "upgrade": "websocket",
            "connection": "Upgrade",
            "sec-websocket-accept": accept_key(headers["sec-websocket-key"]),
        }
        deflater, inflater = None, zlib.decompressobj(-15)
        if "permessage-deflate" in headers.get("sec-websocket-extensions", ""):
            accepted["sec-websocket-extensions"] = "permessage-deflate"
            deflater = zlib.compressobj(wbits=-15)
        self.tls.sendall(wire.head("HTTP/1.1 101 Switching Protocols", accepted))
        while message := wire.read_message(self.stream):
            size = sum(len(data) for _, data in message[1])
            for _, event in _answer(
                headers, size, lambda message=message: wire.open_message(message, inflater)
            ):
                self.tls.sendall(wire.frame(event, deflater=deflater))


if __name__ == "__main__":
    socketserver.ThreadingTCPServer.daemon_threads = True
    socketserver.ThreadingTCPServer.request_queue_size = 256
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    serve_until_input_ends(server.server_address[1], server.serve_forever)
