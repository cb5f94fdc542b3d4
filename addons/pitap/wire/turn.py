"""The records of a turn: one request and its answer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pitap.wire.apis import Api
from pitap.wire.hosts import Login, Transport
from pitap.wire.payload import Payload, encode
from pitap.wire.routes import Route

Outcome = Literal["completed", "incomplete", "failed", "cancelled", "cut"]
Closer = Literal["client", "server", "proxy"]
# The error of a turn whose end nobody saw.
DAEMON_KILLED = "daemon_killed"
_TRUE = encode(True)


@dataclass(slots=True)
class Turn:
    """A row of the ledger: numbers, names and hashes, never text. None means unknown."""

    started_at: float
    id: int | None = None
    # `turn`, `prewarm`, `handshake`, the name of one of pitap's tools, or that of another API.
    kind: str = "turn"
    session: str | None = None
    project: str | None = None
    client: str | None = None
    login: Login | None = None
    account: str | None = None
    host: str | None = None
    transport: str | None = None
    # Whether the request named a previous response instead of carrying the whole history.
    continued: bool = False
    model: str | None = None
    model_served: str | None = None
    effort: str | None = None
    tier_requested: str | None = None
    tier_sent: str | None = None
    tier_echoed: str | None = None
    outcome: Outcome | None = None
    status: int | None = None
    # A code, never a message: messages can quote the prompt or a key.
    error: str | None = None
    closed_by: Closer | None = None
    close_code: int | None = None
    last_event: str | None = None
    # The longest wait for an event, or for the end.
    silence_ms: float | None = None
    events: int = 0
    request_bytes: int | None = None
    # Input includes cached and cache-write tokens; output includes reasoning.
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    # The price of the tier in that cost, as a multiple of Standard.
    price_multiple: float | None = None
    # True for a subscription, where the cost is what the API would have charged.
    cost_is_equivalent: bool = False
    ttft_ms: float | None = None
    duration_ms: float | None = None
    tokens_per_second: float | None = None
    # True when no usage arrived and the speed comes from the length of the streamed text.
    speed_is_estimate: bool = False
    # True when no usage arrived and the cost comes from the lengths of the request and the answer.
    cost_is_estimate: bool = False
    # The part of the cache writes that is kept for 12 hours, at a higher price.
    cache_write_12h_tokens: int | None = None
    # The parts of the input and the output that are sound.
    input_audio_tokens: int | None = None
    input_image_tokens: int | None = None
    output_audio_tokens: int | None = None
    # The request as it went upstream, compressed, and how much more pi's own transport would have sent.
    sent_bytes: int | None = None
    saved_bytes: int | None = None

    def bill_to(self, host: str, login: Login | None, account: str | None) -> None:
        """Note who pays. The login is None for a provider other than OpenAI."""
        self.host = host
        self.login = login
        self.account = account
        self.cost_is_equivalent = login in ("codex", "chatgpt")


@dataclass(frozen=True, slots=True)
class Origin:
    """Who is calling which host, as far as a request's headers tell."""

    host: str
    login: Login
    client: str
    transport: Transport
    account: str | None = None
    session: str | None = None
    project: Path | None = None
    # Tells apart the processes that `pitap pi` and `pitap run` started.
    launch: str | None = None
    api: Api = "responses"
    # Known once the body has been read.
    model: str | None = None
    # The way out of the program that calls.
    route: Route = field(default_factory=Route)


@dataclass(frozen=True, slots=True)
class Change:
    """One edit, as JSON or header text. None means absent."""

    field: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.field}: {self.before or '(absent)'} → {self.after or '(removed)'}"


@dataclass(slots=True, eq=False)
class Exchange:
    """A turn with its texts. It lives in memory only, and its headers are already redacted."""

    turn: Turn
    origin: Origin
    url: str = ""
    request_headers: list[tuple[str, str]] = field(default_factory=list)
    # As sent upstream. None when the body could not be read.
    payload: Payload | None = None
    # The body of one of pitap's own calls, which is kept only to be shown.
    own_request: bytes | None = None
    changes: list[Change] = field(default_factory=list)
    # Why something was left as it was.
    notes: list[str] = field(default_factory=list)
    response_headers: list[tuple[str, str]] = field(default_factory=list)
    response_id: str | None = None
    # The JSON of the answer's events, up to a limit.
    events: list[bytes] = field(default_factory=list)
    event_bytes: int = 0
    # Code points of text, reasoning and tool arguments streamed so far.
    streamed_chars: int = 0
    # The estimated size of the request, once something has needed it.
    request_tokens: int | None = None

    @property
    def asks_for_stream(self) -> bool:
        """Whether the request asks for its answer as events. One that cannot be read is assumed to."""
        if self.payload is None:
            return self.origin.api in ("responses", "chat", "realtime")
        return self.origin.transport == "websocket" or self.payload.members.get("stream") == _TRUE
