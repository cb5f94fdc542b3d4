"""Signalling for a live call: the SDP offer goes out, and the answer comes back."""

import uuid
from typing import TYPE_CHECKING, Unpack

from pitap.backend import errors
from pitap.backend.credentials import Credential
from pitap.wire.hosts import CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.bodies import Options
    from pitap.backend.client import Client
    from pitap.backend.streams import Answer

URL = f"https://{CODEX_HOST}/backend-api/codex/realtime/calls?intent=quicksilver&architecture=avas"
TIMEOUT_SECONDS = 20
MAX_ANSWER_BYTES = 256 * 2**10


async def post(client: Client, url: str, credential: Credential, **options: Unpack[Options]) -> Answer:
    """POST, and repeat with a newer token after a 401, the one answer that proves nothing was done."""
    try:
        return await client.request("POST", url, credential, **options)
    except errors.LoginExpired:
        renewed = await client.credentials.renewed(credential)
        if not renewed:
            raise
    return await client.request("POST", url, renewed, **options)


async def dial(
    client: Client,
    credential: Credential,
    offer: str,
    *,
    model: str,
    voice: str,
    instructions: str,
    session_id: str | None = None,
) -> str:
    """Place a call with an SDP offer, and return the SDP answer."""
    call_id = str(uuid.uuid4())
    session = {
        "model": model,
        "instructions": instructions,
        "audio": {"output": {"voice": voice}},
        "delegation": {"type": "client"},
    }
    headers = {
        "Accept": "*/*",
        "OpenAI-Alpha": "quicksilver=v2",
        "x-session-id": call_id,
        "session-id": session_id or call_id,
        "thread-id": session_id or call_id,
    }
    try:
        answer = await post(
            client,
            URL,
            credential,
            json={"sdp": offer, "session": session},
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            limit=MAX_ANSWER_BYTES,
            # An error can quote the offer, which holds this machine's addresses and the call's password.
            quote_errors=False,
        )
    except errors.Rejected as error:
        raise _explained(error, model, voice) from None
    if not answer.body.strip():
        raise errors.BadAnswer("The voice service accepted the call but sent no answer. Try again later.")
    return answer.body.decode(errors="replace")


def _explained(error: errors.Rejected, model: str, voice: str) -> errors.Rejected:
    code = f"{error.status}, {error.code}" if error.code else error.status
    if error.status == 403:
        message = (
            f"The voice service denied access ({code}) without saying to what: this account, the voice "
            f"`{voice}` or the model `{model}`. It also answers so during an outage. "
            "Try another voice, or again later."
        )
    elif error.status == 400:
        message = (
            f"The voice service refused the call ({code}). If the model `{model}` has been retired, "
            "set `voice.model` to its successor; otherwise update pitap."
        )
    else:
        return error
    return errors.Rejected(message, status=error.status, code=error.code)
