"""Reads values from JSON or headers in which anything may be absent, null or of another type."""

import json
import re
from typing import Any

_NAME = re.compile(r"[\w.:/@+-]{1,100}", re.ASCII)


def member(parent: object, key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    if not isinstance(parent, dict):
        return {}
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in an array."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def text(value: object) -> str | None:
    """A string that is not blank."""
    if isinstance(value, str) and value.strip():
        return value
    return None


def number(value: object) -> float | None:
    """A number, or one written as text, that is safe to compute with."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        parsed = float(value)
    except ValueError, OverflowError:
        return None
    return parsed if abs(parsed) < 2**53 else None


def count(value: object) -> int | None:
    """A whole number that is not negative."""
    amount = number(value)
    if amount is None or amount < 0:
        return None
    return int(amount)


def flag(value: object) -> bool | None:
    """A boolean, or one written as a digit or as text."""
    if not isinstance(value, int | str):
        return None
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).strip().lower())


def name(value: object) -> str | None:
    """The value if it looks like an identifier. This keeps free text out of the ledger."""
    if isinstance(value, str) and _NAME.fullmatch(value):
        return value
    return None


def parse_object(data: bytes) -> dict[str, Any]:
    """The JSON object in the data, or an empty one. The standard parser accepts lone surrogates."""
    try:
        value = json.loads(data)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}
