"""Looks into the undecoded JSON of requests and events, decoding no more than it must."""

import json
from contextlib import suppress
from typing import Any

from msgspec import Raw

from pitap.core import payload
from pitap.core.draft import Draft
from pitap.core.errors import Uneditable

_LONGEST_NAME = 200


def parts(raw: Raw | bytes | None) -> dict[str, Raw]:
    """An object's members. Anything else has none."""
    with suppress(Uneditable):
        return {} if raw is None else payload.members(raw)
    return {}


def elements(raw: Raw | None) -> list[Raw]:
    """An array's elements. Anything else has none."""
    with suppress(Uneditable):
        return [] if raw is None else payload.items(raw)
    return []


def word(raw: Raw | None) -> Any:
    """A short value, such as a type or a role."""
    return json.loads(bytes(raw)) if raw is not None and len(raw) < _LONGEST_NAME else None


def kind(raw: Raw | bytes) -> Any:
    return word(parts(raw).get("type"))


def of_input(draft: Draft) -> list[Raw]:
    """The input items, with the edits so far."""
    return elements(draft.current("input"))
