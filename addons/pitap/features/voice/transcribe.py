"""ChatGPT's dictation endpoint."""

from typing import TYPE_CHECKING

from pitap.backend import errors
from pitap.backend.credentials import Credential
from pitap.features.voice.signalling import post
from pitap.util.text import plain
from pitap.wire.hosts import CODEX_HOST

if TYPE_CHECKING:
    from pitap.backend.client import Client

URL = f"https://{CODEX_HOST}/backend-api/transcribe"
TIMEOUT_SECONDS = 60
# Five minutes are 9.6 MB, which a slow uplink cannot send within the base timeout.
SLOWEST_BYTES_PER_SECOND = 60_000


async def transcribe(client: Client, credential: Credential, wav: bytes) -> str:
    """The words in a 16 kHz mono WAV. Empty when there were none."""
    try:
        answer = await post(
            client,
            URL,
            credential,
            files={"file": ("dictation.wav", wav, "audio/wav")},
            timeout=TIMEOUT_SECONDS + len(wav) // SLOWEST_BYTES_PER_SECOND,
            quote_errors=False,
        )
    except errors.Rejected as error:
        if error.status != 413:
            raise
        message = "The recording is too long for the dictation service (413). Dictate it in shorter parts."
        raise errors.Rejected(message, status=413) from None
    text = (await answer.json()).get("text")
    if not isinstance(text, str):
        raise errors.BadAnswer("The dictation service answered without a text. Try again later.")
    return plain(text).strip()
