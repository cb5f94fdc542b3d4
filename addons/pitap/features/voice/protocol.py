"""The JSON on the data channel: the server's events in, the client's messages out. No I/O."""

from typing import Any, Literal

import msgspec

type Role = Literal["user", "assistant"]
type Channel = Literal["commentary", "speakable"]

CHUNK_BYTES = 500
CLOSE = '{"type":"session.close"}'
_LOGIN_CODES = ("authentication_error", "invalid_api_key", "invalid_token", "token_expired")


class _Event(msgspec.Struct, tag_field="type"):
    pass


class Fragment(msgspec.Struct):
    text: str


class UserWords(_Event, tag="input_transcript.added"):
    item: Fragment


class AssistantWords(_Event, tag="output_transcript.added"):
    item: Fragment


class Turn(msgspec.Struct):
    role: Role
    transcript: str | None = None


class TurnCreated(_Event, tag="turn.created"):
    turn: Turn


class TurnDone(_Event, tag="turn.done"):
    turn: Turn


class Part(msgspec.Struct):
    type: str = ""
    text: Any = None


class Delegation(msgspec.Struct):
    """Work that the voice model hands to the coding agent."""

    type: Literal["delegation"]
    target: Literal["client"]
    id: str
    content: list[Part]

    @property
    def request(self) -> str:
        texts = (part.text for part in self.content if part.type == "input_text")
        return "\n".join(text for text in texts if isinstance(text, str)).strip()


class DelegationCreated(_Event, tag="delegation.created"):
    item: Delegation


class AudioCleared(_Event, tag="output_audio_buffer.cleared"):
    pass


class SessionClosed(_Event, tag="session.closed"):
    reason: Any = None


class Error(_Event, tag="error"):
    message: Any = None
    error: Any = None
    status: Any = None

    @property
    def text(self) -> str:
        for message in (self.message, self._details.get("message"), self.error):
            if isinstance(message, str) and message:
                return message
        if self.error:
            return msgspec.json.encode(self.error).decode()
        return "no reason given"

    @property
    def rejects_login(self) -> bool:
        details = self._details
        return (
            401 in (self.status, details.get("status"))
            or details.get("code") in _LOGIN_CODES
            or details.get("type") in _LOGIN_CODES
        )

    @property
    def _details(self) -> dict[str, Any]:
        return self.error if isinstance(self.error, dict) else {}


type Event = (
    UserWords
    | AssistantWords
    | TurnCreated
    | TurnDone
    | DelegationCreated
    | AudioCleared
    | SessionClosed
    | Error
)

_EVENTS: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def parse(data: str) -> Event | None:
    """Decode an event. None for a malformed one, and for the many types that need no action."""
    try:
        return _EVENTS.decode(data)
    except msgspec.DecodeError, RecursionError:
        return None


def clip(text: str, limit: int) -> str:
    """The longest start of the text within `limit` bytes of UTF-8. A lone surrogate becomes `?`."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def chunks(text: str) -> list[str]:
    """Split text into pieces that each fit one message."""
    pieces = []
    start = 0
    while start < len(text):
        pieces.append(clip(text[start : start + CHUNK_BYTES], CHUNK_BYTES))
        start += len(pieces[-1])
    return pieces


def append(delegation: str, channel: Channel, text: str) -> list[str]:
    """The messages that add `text` to what the voice model knows of a delegation."""
    encoded = []
    for chunk in chunks(text):
        message = {
            "type": "delegation.context.append",
            "delegation_item_id": delegation,
            "channel": channel,
            "content": [{"type": "input_text", "text": chunk}],
        }
        encoded.append(msgspec.json.encode(message).decode())
    return encoded
