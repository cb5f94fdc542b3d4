"""One streamed Responses request on a subscription."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from pitap.backend.credentials import Credential
from pitap.core.wire import API_HOST, CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client, Stream

# Each word comes in an event of some 200 bytes, so the longest answer takes about half of this.
MAX_ANSWER = 64 * 2**20


def url_for(credential: Credential) -> str:
    root = f"{CODEX_HOST}/backend-api/codex" if credential.login == "codex" else f"{API_HOST}/v1"
    return f"https://{root}/responses"


def stream(
    client: Client,
    credential: Credential,
    body: Mapping[str, Any],
    headers: Mapping[str, str],
    timeout: float,
) -> AbstractAsyncContextManager[Stream]:
    beta = {"OpenAI-Beta": "responses=experimental"} if credential.login == "codex" else {}
    return client.stream(
        "POST",
        url_for(credential),
        credential,
        json={**body, "store": False, "stream": True},
        headers={"Accept": "text/event-stream", **beta, **headers},
        timeout=timeout,
        limit=MAX_ANSWER,
    )
