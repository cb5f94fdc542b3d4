"""Puts a request and its answer together again as JSON, from their redacted items."""

import json
from typing import Any

from pitap.features.context.records import Item, RecordedRequest
from pitap.features.context.transcript import Transcript


def request_body(transcript: Transcript, request: RecordedRequest, leave_out: int = 0) -> dict[str, Any]:
    """A request with its whole context, but for the first `leave_out` items."""
    body: dict[str, Any] = {key: json.loads(value) for key, value in request.fields.items()}
    if request.whole:
        body.pop("previous_response_id", None)
    inputs = []
    for position, item_id in enumerate(transcript.ids_of(request)[leave_out:], leave_out):
        item = transcript.items[item_id]
        value = _value(item)
        if position >= request.head:
            inputs.append(value)
        elif item.kind == "tools":
            body["tools"] = value.get("tools", value)
        else:
            body["instructions"] = value.get("content", value)
    key = "messages" if request.url.endswith("/chat/completions") else "input"
    body[key] = inputs
    return body


def response_body(transcript: Transcript, request: RecordedRequest) -> dict[str, Any]:
    """An answer as one document, however it was streamed."""
    turn = request.turn
    body: dict[str, Any] = {
        "id": request.response_id,
        "status": turn.outcome or "in_progress",
        "model": turn.model_served,
        "service_tier": turn.tier_echoed,
        "output": [_value(item) for item in transcript.answer_of(request)],
        "usage": {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens},
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"reasoning_tokens": turn.reasoning_tokens},
        },
    }
    if turn.error or request.error:
        body["error"] = {"code": turn.error, "message": request.error}
    return body


def header_fields(lines: str) -> list[tuple[str, str]]:
    """The names and values in a request's `request_headers` or `response_headers`."""
    fields = (line.partition(": ") for line in lines.split("\n") if line)
    return [(name, value) for name, _, value in fields]


def _value(item: Item) -> Any:
    """An item, or its shape where its text is gone."""
    if item.json is None:
        return {"type": item.type, "_estimated_tokens": sum(part.estimate for part in item.parts)}
    return item.value
