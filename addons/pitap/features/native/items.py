"""Looks into the undecoded JSON of requests and events, decoding no more than it must."""

import json
from typing import Any

from msgspec import Raw

from pitap.app.draft import Draft
from pitap.util.errors import Uneditable
from pitap.wire import payload

_SHORT_VALUE_BYTES = 200


def members_of(raw: Raw | bytes | None) -> dict[str, Raw]:
    """An object's members. Anything else has none."""
    if raw is None:
        return {}
    try:
        return payload.members(raw)
    except Uneditable:
        return {}


def elements_of(raw: Raw | None) -> list[Raw]:
    """An array's elements. Anything else has none."""
    if raw is None:
        return []
    try:
        return payload.items(raw)
    except Uneditable:
        return []


def short_value(raw: Raw | None) -> Any:
    """Decode a short value, such as a type or a role. A long or missing one is None."""
    if raw is None or len(raw) >= _SHORT_VALUE_BYTES:
        return None
    return json.loads(bytes(raw))


def kind(raw: Raw | bytes) -> Any:
    """The `type` of an item, a tool or an event."""
    return short_value(members_of(raw).get("type"))


def input_items(draft: Draft) -> list[Raw]:
    """The input items, with the edits so far."""
    return elements_of(draft.current("input"))
