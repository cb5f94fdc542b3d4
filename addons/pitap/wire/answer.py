"""Puts an answer together from its events, whether it is complete, cut or still streaming."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pitap.util.fields import count, member, objects, parse_object, text

# The field of an unfinished item that its deltas fill, by the item's type.
_STREAMED_FIELDS = {"function_call": "arguments", "custom_tool_call": "input", "reasoning": "summary"}


def items(events: Sequence[bytes]) -> list[dict[str, Any]]:
    """The items of an answer. One that is unfinished has what has been streamed of it."""
    found: dict[int, dict[str, Any]] = {}
    deltas: defaultdict[int, list[str]] = defaultdict(list)
    choices = []
    for event in map(parse_object, events):
        index = count(event.get("output_index")) or 0
        if event.get("type") == "response.output_item.done":
            found[index] = member(event, "item")
            deltas.pop(index, None)
        elif event.get("type") == "response.output_item.added":
            found[index] = member(event, "item")
        elif isinstance(event.get("delta"), str):
            deltas[index].append(event["delta"])
        elif output := objects((member(event, "response") or event).get("output")):
            return output
        choices += objects(event.get("choices"))[:1]
    if choices:
        return [_chat_message(choices)]
    for index, pieces in deltas.items():
        started = found.get(index, {"role": "assistant"})
        field = _STREAMED_FIELDS.get(str(started.get("type")), "content")
        found[index] = started | {field: _whole_words("".join(pieces))}
    return [found[index] for index in sorted(found)]


def _chat_message(choices: list[dict[str, Any]]) -> dict[str, Any]:
    """The message that the chunks of Chat Completions spell."""
    if whole := member(choices[-1], "message"):
        return whole
    deltas = [member(choice, "delta") for choice in choices]
    said = "".join(delta["content"] for delta in deltas if isinstance(delta.get("content"), str))
    if not any(choice.get("finish_reason") for choice in choices):
        return {"role": "assistant", "content": _whole_words(said)}
    pieces_by_call: defaultdict[int | None, list[dict[str, Any]]] = defaultdict(list)
    for delta in deltas:
        for piece in objects(delta.get("tool_calls")):
            pieces_by_call[count(piece.get("index"))].append(piece)
    message: dict[str, Any] = {"role": "assistant", "content": said}
    if pieces_by_call:
        message["tool_calls"] = [_chat_call(pieces) for pieces in pieces_by_call.values()]
    return message


def _chat_call(pieces: list[dict[str, Any]]) -> dict[str, Any]:
    functions = [member(piece, "function") for piece in pieces]
    arguments = "".join(str(function.get("arguments") or "") for function in functions)
    function = {"name": functions[0].get("name"), "arguments": arguments}
    return {"id": pieces[0].get("id"), "type": "function", "function": function}


def _whole_words(streamed: str) -> str:
    """Leave out an unfinished last word: it may be the start of a secret, too short to be recognised."""
    end = len(streamed)
    while end and streamed[end - 1].isascii() and (streamed[end - 1].isalnum() or streamed[end - 1] in "_-."):
        end -= 1
    return streamed[:end]


def error_message(events: Sequence[bytes]) -> str | None:
    """What the last event says of a failure."""
    if not events:
        return None
    event = parse_object(events[-1])
    error = member(member(event, "response"), "error") or member(event, "error") or member(event, "detail")
    return text((error or event).get("message")) or text(event.get("detail"))
