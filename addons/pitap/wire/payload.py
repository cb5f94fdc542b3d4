"""Reads and edits the top level of a JSON object, leaving every other value as the bytes it was."""

import json
import os
from collections.abc import Mapping
from json.encoder import encode_basestring_ascii
from typing import Any

import msgspec
from msgspec import Raw

from pitap.util.errors import Uneditable

MAX_BODY = 128 * 2**20

_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])
_REJECTED = (msgspec.DecodeError, UnicodeError, RecursionError)
# JavaScript writes half an emoji as a lone surrogate escape, which is valid JSON that msgspec rejects.
# For a second try, the start of each such escape is swapped for a harmless one and a random mark.
_MASKS = {escape: b"\\n" + os.urandom(12).hex().encode() for escape in (b"\\ud", b"\\uD")}


class Payload:
    """A request or event as its bytes, with its top-level members located but not decoded."""

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.members = members(body)

    def get(self, key: str) -> Any:
        """The decoded value, or None. For small values: use `items` for `input`."""
        raw = self.members.get(key)
        if raw is None:
            return None
        return json.loads(bytes(raw))

    def text(self, key: str) -> str | None:
        """The decoded value if it is a string."""
        raw = self.members.get(key)
        if raw is None or not _starts(raw, b'"'):
            return None
        decoded: str = self.get(key)
        return decoded

    def items(self, key: str) -> list[Raw]:
        """The elements of an array, undecoded. Empty if the member is absent or no array."""
        raw = self.members.get(key)
        if raw is None or not _starts(raw, b"["):
            return []
        return items(raw)

    def edited(self, updates: Mapping[str, Raw | None]) -> Payload:
        """A copy with these members set, or removed where the value is None."""
        pieces: list[bytes | Raw] = [b"{"]
        length = 1
        spans: dict[str, slice] = {}
        for key, raw in {**self.members, **updates}.items():
            if raw is None:
                continue
            label = encode_basestring_ascii(key).encode() + b":"
            if spans:
                label = b"," + label
            pieces += (label, raw)
            start = length + len(label)
            length = start + len(raw)
            spans[key] = slice(start, length)
        pieces.append(b"}")

        # Made without __init__, which would scan the whole body again.
        result = object.__new__(Payload)
        result.body = b"".join(pieces)
        # Views of the new body, so that the old one can be freed.
        result.members = {key: Raw(memoryview(result.body)[span]) for key, span in spans.items()}
        return result


def _starts(raw: Raw, character: bytes) -> bool:
    return bytes(memoryview(raw)[:1]) == character


def encode(value: object) -> Raw:
    """JSON for a value, which may hold Raw parts."""
    return Raw(msgspec.json.encode(value))


def members(data: bytes | Raw) -> dict[str, Raw]:
    try:
        return _MEMBERS.decode(data)
    except _REJECTED:
        masked = _decode_masked(_MEMBERS, data)
        return {
            json.loads(_unmask(json.dumps(key).encode())): Raw(_unmask(raw)) for key, raw in masked.items()
        }


def items(data: bytes | Raw) -> list[Raw]:
    try:
        return _ITEMS.decode(data)
    except _REJECTED:
        return [Raw(_unmask(raw)) for raw in _decode_masked(_ITEMS, data)]


def _decode_masked[T](decoder: msgspec.json.Decoder[T], data: bytes | Raw) -> T:
    body = bytes(data)
    for escape, mask in _MASKS.items():
        body = body.replace(escape, mask)
    try:
        return decoder.decode(body)
    except _REJECTED as error:
        raise Uneditable(f"the body is not the JSON expected ({error})") from None


def _unmask(data: bytes | Raw) -> bytes:
    body = bytes(data)
    for escape, mask in _MASKS.items():
        body = body.replace(mask, escape)
    return body
