"""Rewrites a request as Responses Lite.

Each item is rewritten by itself and always alike, so the prompt cache and a WebSocket continuation
see the same history from turn to turn.
"""

from msgspec import Raw

from pitap.app.draft import Draft, shown
from pitap.features.native.items import elements_of, input_items, kind, members_of, short_value
from pitap.wire.payload import encode
from pitap.wire.turn import Change

HEADER = "x-openai-internal-codex-responses-lite"
# A WebSocket has no headers for one request, so each frame says it.
METADATA = "ws_request_header_x_openai_internal_codex_responses_lite"
_PLAIN_TOOL_TYPES = ("function", "custom")


def obstacle(draft: Draft) -> str | None:
    """Why this request cannot be Lite, if it cannot."""
    if draft.payload.text("input") is not None:
        return "Lite needs the input as a list of items"
    for tool in map(members_of, elements_of(draft.current("tools"))):
        tool_type = short_value(tool.get("type"))
        if (
            tool_type not in (*_PLAIN_TOOL_TYPES, "namespace")
            and short_value(tool.get("execution")) != "client"
        ):
            return f"Lite allows no hosted tools, and the request declares {tool_type}"
    return None


def rewrite(draft: Draft) -> None:
    """Move a request's tools and instructions into its input, and mark it as Lite."""
    items = [_rewrite_item(raw) for raw in input_items(draft)]
    # A continuation has these in its history already.
    if draft.payload.text("previous_response_id") is None:
        items = _leading_items(draft) + items
    draft.set("input", items, Change("input", "pi's items", "the same items in Lite form"))
    draft.set("tools", None)
    draft.set("instructions", None)
    draft.set("parallel_tool_calls", False)
    reasoning = {key: raw for key, raw in members_of(draft.current("reasoning")).items() if key != "summary"}
    draft.set("reasoning", {**reasoning, "context": "all_turns"})
    if draft.origin.transport == "websocket":
        before = draft.current("client_metadata")
        change = Change(f"client_metadata.{METADATA}", shown(members_of(before).get(METADATA)), '"true"')
        draft.set("client_metadata", marked(before), change)
    else:
        draft.headers[HEADER] = "true"


def marked(client_metadata: Raw | None) -> Raw:
    """A frame's `client_metadata` with the mark of Lite added."""
    return encode({**members_of(client_metadata), METADATA: "true"})


def _leading_items(draft: Draft) -> list[object]:
    """The items that carry the tools and the instructions."""
    head: list[object] = []
    if tools := elements_of(draft.current("tools")):
        head.append({"type": "additional_tools", "role": "developer", "tools": _in_namespace(tools)})
    if draft.payload.text("instructions"):
        head.append({"role": "developer", "content": draft.current("instructions")})
    return head


def _rewrite_item(raw: Raw) -> object:
    """One input item in Lite form."""
    text = bytes(raw)
    # Inside a string these quotes would be escaped, so most items are passed over without parsing.
    if b'"additional_tools"' in text and kind(raw) == "additional_tools":
        item = members_of(raw)
        return {**item, "tools": _in_namespace(elements_of(item.get("tools")))}
    if b'"input_image"' not in text:
        return raw
    return {key: _without_detail(value) for key, value in members_of(raw).items()}


def _without_detail(value: Raw) -> object:
    """A list of content without the `detail` of its images. Any other value is left as it is."""
    content: list[object] = []
    for part in elements_of(value):
        if kind(part) == "input_image":
            content.append({key: raw for key, raw in members_of(part).items() if key != "detail"})
        else:
            content.append(part)
    return content or value


def _in_namespace(tools: list[Raw]) -> list[object]:
    """The tools, with the plain ones gathered in the namespace `functions`."""
    plain = [tool for tool in tools if kind(tool) in _PLAIN_TOOL_TYPES]
    others: list[object] = [tool for tool in tools if kind(tool) not in _PLAIN_TOOL_TYPES]
    if not plain:
        return others
    namespace = {"type": "namespace", "name": "functions", "description": "", "tools": plain}
    return [namespace, *others]
