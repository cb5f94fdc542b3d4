"""The Codex image endpoints."""

import base64
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pitap.backend import errors
from pitap.backend.credentials import Credential
from pitap.util.fields import member, objects, parse_object, text
from pitap.wire.hosts import CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client
    from pitap.backend.streams import Answer

# Twice the base64 of the largest picture, uncompressed.
MAX_ANSWER = 96 * 2**20
_MAY_BE_SPENT = "It was not retried, and may have used some of the image allowance."


@dataclass(frozen=True)
class Generated:
    """The image files of one answer, and what the service says about them."""

    files: list[bytes]
    quality: str | None
    background: str | None
    revised_prompt: str | None
    usage: dict[str, Any]


def url_for(*, edit: bool) -> str:
    return f"https://{CODEX_HOST}/backend-api/codex/images/{'edits' if edit else 'generations'}"


async def request(
    client: Client,
    credential: Credential,
    fields: Mapping[str, str],
    data_urls: Sequence[bytes],
    timeout: float,
) -> Answer:
    """Ask for a new image, or with `data_urls` for an edit of those."""
    body: dict[str, Any] = {}
    if data_urls:
        body["images"] = [{"image_url": url} for url in data_urls]
    try:
        return await client.request(
            "POST",
            url_for(edit=bool(data_urls)),
            credential,
            json={**body, **fields},
            headers={"x-codex-image-turn-id": str(uuid.uuid4())},
            timeout=timeout,
            limit=MAX_ANSWER,
        )
    except errors.BackendError as error:
        error.args = (f"{error} {_advice(error)}".rstrip(),)
        raise


def _advice(error: errors.BackendError) -> str:
    if isinstance(error, errors.Interrupted | errors.BadAnswer):
        return _MAY_BE_SPENT
    if error.code == "usage_limit_reached" and "image" in error.headers.get("x-codex-active-limit", ""):
        return "This is the daily image allowance; text still works."
    if "moderation_blocked" in str(error):
        return "OpenAI's safety system refused the request. Change the prompt or the references."
    return ""


def read(body: bytes) -> Generated:
    """Decode an answer. This is slow for a large picture: keep it out of the daemon's process."""
    document = parse_object(body)
    items = [item for item in objects(document.get("data")) if text(item.get("b64_json"))]
    try:
        files = [base64.b64decode(item["b64_json"].rpartition(",")[2]) for item in items]
    except ValueError:
        files = []
    if not files or not all(files):
        raise errors.BadAnswer(f"The answer from {CODEX_HOST} holds no image. {_MAY_BE_SPENT}")
    return Generated(
        files,
        text(document.get("quality")),
        text(document.get("background")),
        text(items[0].get("revised_prompt")),
        member(document, "usage"),
    )
