"""Reads and edits the top level of a JSON object, leaving every other value as the bytes it was."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw

from pitap.core.errors import Uneditable

MAX_BODY = 128 * 2**20

_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])


class Payload:
    def __init__(self, body: bytes) -> None:
        self.body = body
        self.members = members(body)

    def get(self, key: str) -> Any:
        """The decoded value, or None. For small values: use `items` for `input`."""
        raw = self.members.get(key)
        return None if raw is None else json.loads(bytes(raw))

    def text(self, key: str) -> str | None:
        raw = self.members.get(key)
        return self.get(key) if raw is not None and _starts(raw, b'"') else None

    def items(self, key: str) -> list[Raw]:
        """The elements of an array, undecoded. Empty if the member is absent or no array."""
        raw = self.members.get(key)
        return items(raw) if raw is not None and _starts(raw, b"[") else []

    def edited(self, updates: Mapping[str, Raw | None]) -> "Payload":
        """A copy with these members set, or removed where the value is None."""
        result = object.__new__(Payload)
        result.members = {key: raw for key, raw in {**self.members, **updates}.items() if raw is not None}
        result.body = msgspec.json.encode(result.members)
        return result


def _starts(raw: Raw, character: bytes) -> bool:
    return bytes(memoryview(raw)[:1]) == character


def encode(value: object) -> Raw:
    """JSON for a value, which may hold Raw parts."""
    return Raw(msgspec.json.encode(value))


def members(data: bytes | Raw) -> dict[str, Raw]:
    try:
        return _MEMBERS.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {key: _unmask(raw) for key, raw in _decode_masked(_MEMBERS, data).items()}


def items(data: bytes | Raw) -> list[Raw]:
    try:
        return _ITEMS.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return [_unmask(raw) for raw in _decode_masked(_ITEMS, data)]


# JavaScript writes half an emoji as a lone surrogate escape, which is valid JSON that msgspec
# rejects. It does pass over bytes that UTF-8 never uses, so those stand in for the escape's start.
def _decode_masked[T](decoder: msgspec.json.Decoder[T], data: bytes | Raw) -> T:
    body = bytes(data)
    if b"\xff" in body or b"\xfe" in body:
        raise Uneditable("the body is not UTF-8")
    try:
        return decoder.decode(body.replace(b"\\ud", b"\\n\xff").replace(b"\\uD", b"\\n\xfe"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Uneditable(f"the body is not the JSON expected ({error})") from None


def _unmask(raw: Raw) -> Raw:
    return Raw(bytes(raw).replace(b"\\n\xff", b"\\ud").replace(b"\\n\xfe", b"\\uD"))
