"""Reads an item of Responses or a message of Chat Completions, in which anything may have any type."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pitap.util.fields import member, name, objects
from pitap.wire import redact

Kind = Literal["instructions", "tools", "message", "reasoning", "call", "result", "other"]

# Short codes, which are not worth searching for secrets.
_CODES = ("type", "role", "status", "id", "call_id", "tool_call_id")
_ATTACHMENTS = ("input_image", "image_url", "input_file", "file", "input_audio")
# Deeper than any schema, and far from the interpreter's limit.
_MAX_DEPTH = 100


def type_of(item: object) -> str:
    """The wire's name for an item. A message is named after its role."""
    if not isinstance(item, dict):
        return "item"
    declared = name(item.get("type"))
    if declared and declared != "message":
        return declared
    role = name(item.get("role"))
    return f"{role} message" if role else "item"


def kind_of(item: object) -> Kind:
    """What an item is to a reader."""
    wire_type = type_of(item)
    if wire_type in ("developer message", "system message"):
        return "instructions"
    if wire_type == "additional_tools":
        return "tools"
    if wire_type == "reasoning":
        return "reasoning"
    if wire_type == "tool message" or wire_type.endswith("_output"):
        return "result"
    if wire_type.endswith("_call"):
        return "call"
    return "message" if wire_type.endswith(" message") else "other"


def text_of(item: Any) -> str:
    """The readable text of an item, without its pictures."""
    return encodable(_text(item))


def encodable(text: str) -> str:
    """Replace lone surrogates, which JavaScript leaves when it cuts an emoji in half."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _text(item: Any) -> str:
    kind = kind_of(item)
    if kind in ("instructions", "message", "result") and ("content" in item or "output" in item):
        return _joined(item.get("content", item.get("output")), "")
    if kind == "reasoning":
        return _joined(item.get("summary") or item.get("content"), "\n\n")
    if kind == "tools":
        return "\n".join(pretty(tool) for _, tool in tools_of(item))
    if kind == "call":
        for key in ("arguments", "input"):
            if isinstance(item.get(key), str):
                return str(item[key])
    if isinstance(item, dict):
        # The hosted image tool's result is base64.
        hidden = (*_CODES, "result") if type_of(item) == "image_generation_call" else _CODES
        item = {key: value for key, value in item.items() if key not in hidden}
    return pretty(item)


def _joined(parts: object, separator: str) -> str:
    if isinstance(parts, str):
        return parts
    if not isinstance(parts, list):
        return "" if parts is None else pretty(parts)
    texts = (part.get("text") or part.get("refusal") for part in objects(parts))
    return separator.join(text for text in texts if isinstance(text, str))


def pretty(value: object) -> str:
    """JSON with a line for each value."""
    return json.dumps(value, indent=2, ensure_ascii=False)


def attachments_of(item: object) -> list[dict[str, Any]]:
    """The pictures, files and sounds in a message or a result."""
    if not isinstance(item, dict):
        return []
    parts = objects(item.get("content", item.get("output")))
    return [part for part in parts if part.get("type") in _ATTACHMENTS]


def images_of(item: object) -> list[str]:
    """The URL of each picture in an item."""
    urls = (member(part, "image_url").get("url") or part.get("image_url") for part in attachments_of(item))
    return [encodable(url) for url in urls if isinstance(url, str)]


def tools_of(holder: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each declared tool with its name. A namespace gives the tools within it."""
    for tool in objects(holder.get("tools")):
        if tool.get("type") == "namespace":
            yield from tools_of(tool)
        else:
            yield tool_name(tool) or name(tool.get("type")) or "tool", tool


def tool_name(tool_or_call: dict[str, Any]) -> str | None:
    """The name that a tool is declared or called by."""
    return name(tool_or_call.get("name")) or name(member(tool_or_call, "function").get("name"))


def calls_within(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The tool calls in a message of Chat Completions, as items of Responses."""
    for call in objects(message.get("tool_calls")):
        yield member(call, "function") | {"type": "function_call", "call_id": call.get("id")}


def arguments_of(call: dict[str, Any]) -> object:
    """A call's arguments, parsed if they are JSON."""
    text = _text(call)
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text


def digest(item: Any) -> str:
    """Identify an item by what the model reads of it. A client resends an answer in its own spelling."""
    kind = kind_of(item)
    essence: object = item
    if kind == "call":
        essence = [item.get("call_id"), item.get("name"), arguments_of(item)]
    elif kind == "reasoning":
        essence = [item.get("id") or item.get("encrypted_content"), _text(item)]
    elif kind == "tools":
        essence = item.get("tools")
    elif kind != "other":
        calls = [item.get(key) for key in ("call_id", "tool_call_id", "tool_calls")]
        essence = [calls, _text(item), attachments_of(item)]
    return hashlib.blake2b(json.dumps([type_of(item), essence]).encode(), digest_size=12).hexdigest()


def redacted(value: Any, secrets: Sequence[str], depth: int = 0) -> Any:
    """A copy of a JSON value with its credentials masked, and only the size of what is encrypted."""
    if isinstance(value, str):
        return value if _is_inline_file(value) else redact.text(value, secrets)
    if depth > _MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [redacted(element, secrets, depth + 1) for element in value]
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, element in value.items():
        if key == "encrypted_content" and isinstance(element, str):
            masked[key] = f"[{len(element):,} encrypted bytes]"
        elif key in _CODES and isinstance(element, str) and element.isidentifier():
            masked[key] = element
        else:
            shown_key = key if key.isidentifier() and key.islower() else redact.text(key, secrets)
            masked[shown_key] = redacted(element, secrets, depth + 1)
    return masked


def _is_inline_file(text: str) -> bool:
    """Whether a text is nothing but a `data:` URL, which would take seconds to search."""
    is_url = text.startswith(("data:image/", "data:application/")) and ";base64," in text[:100]
    return is_url and " " not in text and "\n" not in text
