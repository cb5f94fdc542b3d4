"""Chat Completions, for an API key. It plays the text and the faults of the same replies as Responses."""

import json
import time

from aiohttp import web

from .. import rules
from ..faults import Status
from ..logins import API_KEY
from ..replies import TOKEN, Reply
from ..routing import route
from ..streams import EventStream

FIELDS = """model messages stream stream_options store service_tier reasoning_effort verbosity tools
    tool_choice parallel_tool_calls max_completion_tokens prompt_cache_key prompt_cache_retention
    temperature top_p n"""
ROLES = ("developer", "system", "user", "assistant", "tool")


def _check(turn):
    body = turn.body
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise Status.error(400, "You must provide a model parameter.", param="model")
    if unknown := body.keys() - FIELDS.split():
        raise Status.error(400, f"Unknown parameter: '{min(unknown)}'.", code="unknown_parameter")
    if not body.get("messages") or any(message.get("role") not in ROLES for message in body["messages"]):
        raise Status.error(400, "Invalid 'messages'.", param="messages")
    if "stream_options" in body and not body.get("stream"):
        raise Status.error(400, "'stream_options' is only allowed with 'stream'.", param="stream_options")


def _usage(usage):
    return {
        "prompt_tokens": usage.input,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens": usage.output,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }


@route("POST", "api.openai.com/v1/chat/completions", logins=[API_KEY])
async def complete(turn):
    turn.standin.record(turn.standin.turns, turn)
    _check(turn)
    head = {
        "id": f"chatcmpl-{id(turn):x}",
        "created": int(time.time()),
        "model": turn.body["model"],
        "service_tier": rules.served_tier(turn),
    }
    reply = turn.standin.next_reply(turn)
    if isinstance(reply, str):
        reply = Reply(reply)
    if turn.body.get("stream"):
        return await _stream(turn, reply, head)
    message = {"role": "assistant", "content": "".join(reply.steps)}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    answer = {"object": "chat.completion", "choices": choices, "usage": _usage(reply.usage)}
    return web.json_response(head | answer)


async def _stream(turn, reply, head):
    turn.transport = "sse"
    stream = EventStream(turn, reply, {})

    async def send(**members):
        chunk = head | {"object": "chat.completion.chunk"} | members
        await stream.send(b"data: %s\n\n" % json.dumps(chunk).encode())

    async def send_delta(delta, finish_reason=None):
        await send(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    await stream.open()
    await send_delta({"role": "assistant", "content": ""})
    for step in reply.steps:
        if not isinstance(step, str):
            await step.strike(turn.connection)
            continue
        for token in TOKEN.findall(step):
            await send_delta({"content": token})
    await send_delta({}, "stop")
    if turn.body.get("stream_options", {}).get("include_usage"):
        await send(choices=[], usage=_usage(reply.usage))
    await stream.send(b"data: [DONE]\n\n")
    await stream.end()
    return stream.response
