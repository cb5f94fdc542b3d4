"""Shortens a tool's schema for pi, where every request of a session carries it."""

from collections.abc import Mapping
from typing import Any


def shortened(schema: dict[str, Any], offered: Mapping[str, str]) -> dict[str, Any]:
    """Keep only the offered parameters, each with its type, its choices and the given description.

    A key of `offered` is a parameter, or `parameter.member` for the objects in a list. The limits that are
    left out are still checked, and the error tells the model of them.
    """
    short = _object(schema, offered, "")
    if "required" in schema:
        short["required"] = schema["required"]
    return short


def _object(schema: dict[str, Any], offered: Mapping[str, str], prefix: str) -> dict[str, Any]:
    properties = {}
    for name, member in schema["properties"].items():
        path = prefix + name
        if path in offered or any(key.startswith(f"{path}.") for key in offered):
            properties[name] = _value(member, offered, path)
            if description := offered.get(path):
                properties[name]["description"] = description
    return {"type": "object", "properties": properties}


def _value(schema: dict[str, Any], offered: Mapping[str, str], path: str) -> dict[str, Any]:
    if "properties" in schema:
        return _object(schema, offered, f"{path}.")
    short: dict[str, Any] = {key: schema[key] for key in ("type", "enum") if key in schema}
    if "items" in schema:
        short["items"] = _value(schema["items"], offered, path)
    return short
