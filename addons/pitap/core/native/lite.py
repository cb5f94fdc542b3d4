"""Rewrites a request as Responses Lite.

Each item is rewritten by itself and always alike, so the prompt cache and a WebSocket continuation
see the same history from turn to turn.
"""

from msgspec import Raw

from pitap.core.draft import Draft, shown
from pitap.core.native.items import elements, kind, of_input, parts, word
from pitap.core.payload import encode
from pitap.core.turn import Change

HEADER = "x-openai-internal-codex-responses-lite"
# A WebSocket has no headers for one request, so each frame says it.
METADATA = "ws_request_header_x_openai_internal_codex_responses_lite"
_PLAIN = ("function", "custom")


def obstacle(draft: Draft) -> str | None:
    """Why this request cannot be Lite, if it cannot."""
    if draft.payload.text("input") is not None:
        return "Lite needs the input as a list of items"
    for tool in map(parts, elements(draft.current("tools"))):
        tool_type = word(tool.get("type"))
        if tool_type not in (*_PLAIN, "namespace") and word(tool.get("execution")) != "client":
            return f"Lite allows no hosted tools, and the request declares {tool_type}"
    return None


def rewrite(draft: Draft) -> None:
    items = [_item(raw) for raw in of_input(draft)]
    # A continuation has these in its history already.
    if draft.payload.text("previous_response_id") is None:
        items = _head(draft) + items
    draft.set("input", items, Change("input", "pi's items", "the same items in Lite form"))
    draft.set("tools", None)
    draft.set("instructions", None)
    draft.set("parallel_tool_calls", False)
    reasoning = {key: raw for key, raw in parts(draft.current("reasoning")).items() if key != "summary"}
    draft.set("reasoning", {**reasoning, "context": "all_turns"})
    if draft.origin.transport == "websocket":
        before = draft.current("client_metadata")
        change = Change(f"client_metadata.{METADATA}", shown(parts(before).get(METADATA)), '"true"')
        draft.set("client_metadata", marked(before), change)
    else:
        draft.headers[HEADER] = "true"


def marked(client_metadata: Raw | None) -> Raw:
    return encode({**parts(client_metadata), METADATA: "true"})


def _head(draft: Draft) -> list[object]:
    head: list[object] = []
    if tools := elements(draft.current("tools")):
        head.append({"type": "additional_tools", "role": "developer", "tools": _wrapped(tools)})
    if draft.payload.text("instructions"):
        head.append({"role": "developer", "content": draft.current("instructions")})
    return head


def _item(raw: Raw) -> object:
    text = bytes(raw)
    # Inside a string these quotes would be escaped, so most items are passed over without parsing.
    if b'"additional_tools"' in text and kind(raw) == "additional_tools":
        item = parts(raw)
        return {**item, "tools": _wrapped(elements(item.get("tools")))}
    if b'"input_image"' not in text:
        return raw
    return {key: _without_detail(value) for key, value in parts(raw).items()}


def _without_detail(value: Raw) -> object:
    return [
        {key: raw for key, raw in parts(part).items() if key != "detail"}
        if kind(part) == "input_image"
        else part
        for part in elements(value)
    ] or value


def _wrapped(tools: list[Raw]) -> list[object]:
    plain = [tool for tool in tools if kind(tool) in _PLAIN]
    namespace = {"type": "namespace", "name": "functions", "description": "", "tools": plain}
    return [*([namespace] if plain else []), *(tool for tool in tools if kind(tool) not in _PLAIN)]
