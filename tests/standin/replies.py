"""Scripted answers to a turn, and the events they become."""

import itertools
import json
import re
import time
from dataclasses import dataclass

from .logins import API_KEY, CODEX
from .rules import served_tier

GREETING = "Hello from the stand-in."
# As a model's tokens do, these cut a long word, a key or a path into pieces of four or five characters.
TOKEN = re.compile(r" ?\S{1,4}|\s+")
_serial = itertools.count(1)


def _id(prefix):
    return f"{prefix}_{next(_serial):06}"


def message(text, annotations=()):
    part = {"type": "output_text", "text": text, "annotations": list(annotations)}
    return {
        "type": "message",
        "id": _id("msg"),
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }


def reasoning(text):
    summary = [{"type": "summary_text", "text": text}]
    return {"type": "reasoning", "id": _id("rs"), "summary": summary, "encrypted_content": _id("opaque")}


def tool_call(name, arguments, **fields):
    spelled = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))  # As the models write it.
    call = {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), "name": name}
    return call | {"status": "completed", "arguments": spelled} | fields


def custom_call(name, text, **fields):
    call = {"type": "custom_tool_call", "id": _id("ctc"), "call_id": _id("call"), "name": name}
    return call | {"status": "completed", "input": text} | fields


@dataclass
class Event:
    """A step that is sent as it is: a dict as one event, bytes as raw SSE or as one text message."""

    data: dict | bytes


@dataclass
class Usage:
    """`input` includes `cached` and `cache_write`; `output` includes `reasoning`."""

    input: int = 100
    output: int = 20
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0
    cache_write_12h: int = 0  # The part of `cache_write` that is kept for 12 hours.

    def wire(self):
        details = {"cached_tokens": self.cached, "cache_write_tokens": self.cache_write}
        if self.cache_write:
            details["cache_write_tokens_details"] = {
                "ttl_30m_tokens": self.cache_write - self.cache_write_12h,
                "ttl_12h_tokens": self.cache_write_12h,
            }
        return {
            "input_tokens": self.input,
            "input_tokens_details": details,
            "output_tokens": self.output,
            "output_tokens_details": {"reasoning_tokens": self.reasoning},
            "total_tokens": self.input + self.output,
        }


class Reply:
    """The answer to one turn.

    Steps follow `response.created` in order: text (streamed a token at a time), an output item as a dict,
    an `Event`, or anything from `faults`.
    """

    def __init__(
        self,
        *steps,
        usage=Usage(),  # noqa: B008 - never changed. None leaves usage out.
        model=None,  # The model served, if not the one asked for.
        tier=None,  # The tier echoed, if not the usual one.
        end="completed",  # Or "incomplete", "failed", "done"; None sends no final event.
        final=None,  # Further members of the final response, such as `error`.
        bare=False,  # Send the steps alone, without the opening and final events.
        before=None,  # A gate, pause or fault ahead of the headers and the first event.
        pace=0.0,  # Seconds between events.
        cut_at=None,  # Cut the connection after this many bytes of SSE body or of messages.
        headers=None,
        encoding=None,  # "gzip", "deflate", "br" or "zstd", for SSE.
        content_type="text/event-stream; charset=utf-8",  # None leaves the header out.
    ):
        self.steps = steps
        self.usage, self.model, self.tier = usage, model, tier
        self.end, self.final, self.bare = end, final or {}, bare
        self.before, self.pace, self.cut_at = before, pace, cut_at
        self.headers, self.encoding, self.content_type = headers or {}, encoding, content_type

    def script(self, turn, output):
        """Yield events (dicts or bytes) and faults. Finished items are added to `output`."""
        turn.response_id = _id("resp")
        tier = self.tier or served_tier(turn)
        response = {
            "id": turn.response_id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "model": self.model or turn.body["model"],
            "service_tier": tier if turn.login == API_KEY and "service_tier" in turn.body else "auto",
            "previous_response_id": turn.body.get("previous_response_id"),
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
        }
        if not self.bare:
            yield {"type": "response.created", "response": response}
            yield {"type": "response.in_progress", "response": response}
        for step in self.steps:
            if isinstance(step, str | dict):
                item = message(step) if isinstance(step, str) else step
                yield from _item_events(item, len(output))
                output.append(item)
            else:
                yield step.data if isinstance(step, Event) else step
        if self.end and not self.bare:
            ending = {
                "status": "completed" if self.end == "done" else self.end,
                "service_tier": tier,
                "output": [] if turn.login == CODEX else output,
                "usage": self.usage and self.usage.wire(),
            }
            yield {
                "type": f"response.{self.end}",
                "response": response | ending | ENDINGS.get(self.end, {}) | self.final,
            }


ENDINGS = {
    "incomplete": {"incomplete_details": {"reason": "max_output_tokens"}},
    "failed": {"error": {"code": "server_error", "message": "The model failed to answer."}},
}
# For each kind of item: the member that is streamed, and the events that stream it.
STREAMED = {
    "message": ("content", "output_text", "content_part", "content_index"),
    "reasoning": ("summary", "reasoning_summary_text", "reasoning_summary_part", "summary_index"),
    "function_call": ("arguments", "function_call_arguments", None, None),
    "custom_tool_call": ("input", "custom_tool_call_input", None, None),
}


def _item_events(item, index):
    member, stream, part_event, part_index = STREAMED.get(item.get("type"), (None,) * 4)
    opening = item | {member: [] if part_event else ""} if member else item
    if "status" in item:
        opening = opening | {"status": "in_progress"}
    yield {"type": "response.output_item.added", "output_index": index, "item": opening}
    place = {"item_id": item.get("id"), "output_index": index}
    if part_event:
        for number, part in enumerate(item.get(member, ())):
            here = place | {part_index: number}
            yield {"type": f"response.{part_event}.added", **here, "part": part | {"text": ""}}
            yield from _deltas(stream, here, "text", part.get("text", ""))
            yield {"type": f"response.{part_event}.done", **here, "part": part}
    elif member:
        yield from _deltas(stream, place, member, item[member])
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _deltas(stream, place, member, text):
    for token in TOKEN.findall(text):
        yield {"type": f"response.{stream}.delta", **place, "delta": token}
    yield {"type": f"response.{stream}.done", **place, member: text}


def default_reply(turn):
    if turn.full_input and turn.full_input[-1].get("type") == "compaction_trigger":
        return Reply({"type": "compaction", "id": _id("cmp"), "encrypted_content": _id("opaque")})
    return Reply(GREETING)
