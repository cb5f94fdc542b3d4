"""Which requests to OpenAI cost money or allowance, and which API each belongs to."""

import re
from typing import Literal
from urllib.parse import unquote

from pitap.wire.hosts import CODEX_HOST, is_openai_host

Api = Literal[
    "responses", "chat", "compaction", "image", "decision", "search", "realtime",
    "completion", "embedding", "audio", "video", "voice_call", "job",
]  # fmt: skip

# A model's turn in a conversation. These take a tier.
CONVERSATIONS: tuple[Api, ...] = ("responses", "chat")
# Those whose cost can be estimated from the length of the request and of the answer.
BY_THE_TOKEN: tuple[Api, ...] = (*CONVERSATIONS, "compaction", "image", "decision", "realtime", "completion")

_POSTS: dict[Api, str] = {
    "responses": "responses",
    "chat": "chat/completions",
    "compaction": "responses/compact",
    "image": "images/(generations|edits|variations)",
    "decision": "decisions",
    "search": "alpha/search",
    "completion": "completions",
    "embedding": "embeddings",
    "audio": "audio/(speech|transcriptions|translations)",
    "video": "videos(/edits|/extensions|/[^/]+/remix)?",
    "voice_call": "(realtime/calls|live/sessions)(/[^/]+/(accept|fork))?",
    "job": "batches|fine_tuning/jobs|(evals/[^/]+|threads(/[^/]+)?)/runs|agents/sessions",
}
_SOCKETS: dict[Api, str] = {"responses": "responses", "realtime": "realtime"}


def paid_api(host: str, method: str, target: str, *, upgrade: bool) -> Api | None:
    """The API that a request or a WebSocket handshake spends on, or None if it is free."""
    if not upgrade and method != "POST":
        return None
    base = _base_path(host)
    # A base URL that ends in a slash doubles it.
    path = re.sub("/+", "/", unquote(target.partition("?")[0])).rstrip("/")
    routes = _SOCKETS if upgrade else _POSTS
    for api, route in routes.items():
        if re.fullmatch(f"{base}({route})", path):
            return api
    return None


def _base_path(host: str) -> str:
    """A pattern for what comes before an API's own path."""
    if host == CODEX_HOST:
        return "/backend-api/codex/"
    if is_openai_host(host):
        return "/v1/"
    # Each gateway has its own.
    return "(/.*)?/"
