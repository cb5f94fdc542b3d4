"""The Codex search endpoint."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pitap.backend.credentials import Credential
from pitap.backend.errors import BadAnswer
from pitap.settings.tools import SearchMode
from pitap.util.fields import objects
from pitap.wire.hosts import CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client

URL = f"https://{CODEX_HOST}/backend-api/codex/alpha/search"
WEB_ACCESS: dict[SearchMode, bool | str] = {"cached": False, "indexed": "indexed", "live": True}
MAX_ANSWER = 2**20


async def request(
    client: Client, credential: Credential, body: Mapping[str, Any], timeout: float
) -> tuple[str, list[dict[str, Any]]]:
    """The text meant for a model, and the list of sources, which is often empty or partial."""
    answer = await client.request("POST", URL, credential, json=body, timeout=timeout, limit=MAX_ANSWER)
    document = await answer.json()
    output = document.get("output")
    if not isinstance(output, str):
        raise BadAnswer(f"The answer from {CODEX_HOST} has no search output. Try again later.", status=200)
    return output, objects(document.get("results"))
