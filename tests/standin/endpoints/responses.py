"""The Responses API on both hosts, over HTTP and WebSocket."""

import asyncio

from aiohttp import web

from .. import rules
from ..faults import Close, Dropped, Status
from ..lanes import Lanes
from ..logins import API_KEY, CODEX
from ..replies import Reply, Usage
from ..routing import route
from ..streams import EventStream, MessageStream, play


def _limit_headers(request, model=None):
    limits = request.standin.limits
    return {CODEX: limits.codex_headers(model), API_KEY: limits.api_headers()}.get(request.login, {})


async def _admit(turn, histories):
    """Record and check a turn, and choose its reply. `histories` holds what it may continue from."""
    standin = turn.standin
    try:
        rules.check(turn)
        previous = turn.body.get("previous_response_id")
        if previous is not None and previous not in histories:
            message = f"Previous response with id '{previous}' not found."
            raise Status.error(400, message, code="previous_response_not_found", param="previous_response_id")
        turn.full_input = histories.get(previous, []) + rules.input_items(turn.body)
        rules.check_history(turn.full_input)
    finally:
        standin.record(standin.turns, turn)
    if turn.transport == "websocket" and turn.body.get("generate") is False:
        reply = Reply(usage=Usage(output=0))
    else:
        reply = standin.next_reply(turn)
    if not isinstance(reply, Reply):
        reply = Reply(reply) if isinstance(reply, str | dict) else _reply_to_fault(reply)
    if isinstance(reply.before, Status):
        raise reply.before.with_traceback(None)
    if reply.before:
        await reply.before.strike(turn.connection)
    turn.status = 200
    return reply


def _reply_to_fault(fault):
    return Reply(fault, bare=True) if isinstance(fault, Close) else Reply("Released.", before=fault)


@route("POST", "api.openai.com/v1/responses")
@route("POST", "chatgpt.com/backend-api/codex/responses")
async def over_http(turn):
    turn.transport = "sse"
    reply = await _admit(turn, {})
    headers = {"x-request-id": f"req_{id(turn):x}"} | _limit_headers(turn, turn.body["model"]) | reply.headers
    if turn.body.get("stream") is not True:
        turn.transport = "http"
        *_, last = reply.script(turn, [])
        return web.json_response(last["response"], headers=headers)
    stream = EventStream(turn, reply, headers)
    await stream.open()
    await play(reply, turn, stream)
    await stream.end()
    return stream.response


@route("GET", "api.openai.com/v1/responses")
@route("GET", "chatgpt.com/backend-api/codex/responses")
async def over_websocket(handshake):
    socket = await handshake.websocket(_limit_headers(handshake), decode_text=False)
    lanes = Lanes(handshake, socket, _answer_frame)
    # Reading goes on during a reply, so that pings, steering and a close are answered at once.
    reading = asyncio.create_task(lanes.read())
    try:
        await lanes.serve(None)
    except ConnectionError:
        raise Dropped from None
    finally:
        reading.cancel()
    return socket


async def _answer_frame(turn, socket, histories):
    """Returns what the next frame may continue from: the service keeps a socket's last response alone."""
    if len(turn.raw) >= rules.MAX_MESSAGE:
        await socket.close(code=1009)
        return {}
    try:
        turn.decode()
        if isinstance(turn.body, dict) and turn.body.get("type") != "response.create":
            raise Status.error(400, "Expected a response.create message.", param="type")
        reply = await _admit(turn, histories)
    except Status as refusal:
        turn.status = refusal.status
        await MessageStream(turn, socket).send(refusal.frame())
        return {}
    stream = MessageStream(turn, socket, reply.cut_at)
    if turn.login == CODEX and turn.standin.limits.reported and not reply.bare:
        await stream.send(turn.standin.limits.frame(turn.body["model"]))
    output = await play(reply, turn, stream)
    return {turn.response_id: turn.full_input + output}
