"""Reads values from JSON or headers in which anything may be absent, null or of another type."""

import json
import re
from typing import Any

_NAME = re.compile(r"[\w.:/@+-]{1,100}", re.ASCII)


def member(parent: object, key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str | None:
    return value if isinstance(value, str) and value.strip() else None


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
    amount = number(value)
    return int(amount) if amount is not None and amount >= 0 else None


def flag(value: object) -> bool | None:
    if not isinstance(value, int | str):
        return None
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).strip().lower())


def name(value: object) -> str | None:
    """The value if it looks like an identifier. This keeps free text out of the ledger."""
    return value if isinstance(value, str) and _NAME.fullmatch(value) else None


def parse_object(data: bytes) -> dict[str, Any]:
    """Empty unless the data is a JSON object. The standard parser accepts lone surrogates."""
    try:
        value = json.loads(data)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}
