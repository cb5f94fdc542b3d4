"""One streamed Responses request on a subscription."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from pitap.backend.credentials import Credential
from pitap.wire.hosts import API_HOST, CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client
    from pitap.backend.streams import Stream

# Each word comes in an event of some 200 bytes, so the longest answer takes about half of this.
MAX_ANSWER = 64 * 2**20


def url_for(credential: Credential) -> str:
    if credential.login == "codex":
        return f"https://{CODEX_HOST}/backend-api/codex/responses"
    return f"https://{API_HOST}/v1/responses"


def stream(
    client: Client,
    credential: Credential,
    body: Mapping[str, Any],
    headers: Mapping[str, str],
    timeout: float,
) -> AbstractAsyncContextManager[Stream]:
    """Send a request that the service does not store, and give its answer as it arrives."""
    usual = {"Accept": "text/event-stream"}
    if credential.login == "codex":
        usual["OpenAI-Beta"] = "responses=experimental"
    return client.stream(
        "POST",
        url_for(credential),
        credential,
        json={**body, "store": False, "stream": True},
        headers={**usual, **headers},
        timeout=timeout,
        limit=MAX_ANSWER,
    )
