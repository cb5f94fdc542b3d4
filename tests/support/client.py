"""A plain Responses client that sends what pi sends, over SSE or a WebSocket."""

import contextlib
import json
import ssl
import uuid
from dataclasses import dataclass, field

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.standin import CODEX, logins
from tests.standin.request import zstd

from .waiting import DEADLINE

PI_AGENT = "pi/1.12.0 (linux; node/v26.15.1; x64)"
MODEL = "gpt-6.2-sol"  # pi's default, with every login.
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FINAL_EVENTS = {"response.completed", "response.incomplete", "response.failed", "response.done", "error"}


@dataclass
class Answer:
    status: int | None = None
    headers: dict = field(default_factory=dict)
    content: bytes = b""  # The HTTP body, decompressed.
    events: list = field(default_factory=list)
    error: Exception | None = None  # Why the stream broke off, if it did.

    @property
    def text(self):
        return "".join(e["delta"] for e in self.events if e["type"] == "response.output_text.delta")

    @property
    def completed(self):
        return bool(self.events) and self.events[-1]["type"] == "response.completed"

    @property
    def response(self):
        return self.events[-1]["response"]

    def json(self):
        return json.loads(self.content)


def encode(body):
    """JSON as JavaScript writes it: compact UTF-8, with only lone surrogates escaped."""
    if isinstance(body, bytes):
        return body
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


class Client:
    """A `prompt` is text for pi's usual body, or a whole body as a dict or bytes. `fields` are added."""

    def __init__(self, wiring, login, token, *, session=None, host=None, user_agent=PI_AGENT, headers=None):
        self.login = login
        self.session = session or str(uuid.uuid4())
        self.proxy = wiring["HTTPS_PROXY"]
        self.trust = ssl.create_default_context(cafile=wiring["NODE_EXTRA_CA_CERTS"])
        self.headers = {
            "authorization": f"Bearer {token}",
            "user-agent": user_agent,
            "session-id": self.session,
            "x-client-request-id": self.session,
        }
        if login == CODEX:
            self.address = f"{host or 'chatgpt.com'}/backend-api/codex/responses"
            self.headers |= {"chatgpt-account-id": logins.identify(token)[1], "originator": "pi"}
        else:
            self.address = f"{host or 'api.openai.com'}/v1/responses"
        self.headers |= headers or {}
        self._open = contextlib.ExitStack()
        self.http = self._open.enter_context(
            httpx.Client(proxy=self.proxy, verify=self.trust, trust_env=False, timeout=DEADLINE)
        )

    def close(self):
        self._open.close()

    def body(self, prompt="Say hello", **fields):
        if not isinstance(prompt, str):
            return prompt | fields if fields else prompt
        body = {
            "model": MODEL,
            "store": False,
            "stream": True,
            "input": [{"role": "user", "content": [{"type": "input_text", "text": prompt}]}],
            "prompt_cache_key": self.session,
            "reasoning": {"effort": "medium", "summary": "auto"},
        }
        return body | ({"text": {"verbosity": "low"}} if self.login == CODEX else {}) | fields

    def stream(self, prompt="Say hello", *, compress=None, headers=None, **fields):
        """A context that yields the httpx response as it arrives. The Codex login compresses by default."""
        content = encode(self.body(prompt, **fields))
        sent = self.headers | {"content-type": "application/json", "accept": "application/json"}
        if self.login == CODEX:
            sent |= {"accept": "text/event-stream", "openai-beta": "responses=experimental"}
        if self.login == CODEX if compress is None else compress:
            content, sent["content-encoding"] = zstd.compress(content), "zstd"
        return self.http.stream(
            "POST", f"https://{self.address}", content=content, headers=sent | (headers or {})
        )

    def sse(self, prompt="Say hello", **options):
        """One whole turn over HTTP."""
        answer, chunks = Answer(), []
        try:
            with self.stream(prompt, **options) as response:
                answer.status, answer.headers = response.status_code, response.headers
                chunks.extend(response.iter_bytes())
        except httpx.TransportError as error:
            answer.error = error
        answer.content = b"".join(chunks)
        if answer.content.startswith(ZSTD_MAGIC):  # httpx decodes zstd only if a further package is there.
            answer.content = zstd.ZstdDecompressor().decompress(answer.content)
        lines = answer.content.split(b"\n")[:-1]
        answer.events = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
        return answer

    def websocket(self, *, compression="deflate", headers=None):
        connection = connect(
            f"wss://{self.address}",
            ssl=self.trust,
            proxy=self.proxy,
            additional_headers=self.headers
            | {"openai-beta": "responses_websockets=2026-02-06"}
            | (headers or {}),
            user_agent_header=None,
            compression=compression,
            max_size=None,
            open_timeout=DEADLINE,
            ping_interval=None,
            close_timeout=2,
        )
        return Socket(self, self._open.enter_context(connection))

    def turn(self, transport, prompt="Say hello", **fields):
        """One whole turn over "sse", or over a "websocket" of its own."""
        if transport == "sse":
            return self.sse(prompt, **fields)
        with self.websocket() as socket:
            return socket.turn(prompt, **fields)


class Socket:
    def __init__(self, client, connection):
        self.client = client
        self.connection = connection  # The `websockets` connection, for close codes and pings.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.connection.close()

    def send(self, prompt="Say hello", **fields):
        body = self.client.body(prompt, **fields)
        frame = body if isinstance(body, bytes) else {"type": "response.create"} | body
        self.connection.send(encode(frame), text=True)

    def receive(self):
        return json.loads(self.connection.recv(DEADLINE))

    def answer(self, begun=()):
        """Read on from the events in `begun` to the turn's final one, or to the end of the socket."""
        answer = Answer(101, self.connection.response.headers, events=[*begun])
        try:
            while not answer.events or answer.events[-1].get("type") not in FINAL_EVENTS:
                answer.events.append(self.receive())
        except ConnectionClosed as error:
            answer.error = error
        return answer

    def turn(self, prompt="Say hello", **fields):
        self.send(prompt, **fields)
        return self.answer()
