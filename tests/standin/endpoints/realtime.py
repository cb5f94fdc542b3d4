"""The Realtime API over a WebSocket. It answers a `response.create`, and speech by itself."""

import itertools
import json

from ..faults import Status
from ..logins import API_KEY
from ..routing import route

USAGE = {
    "input_tokens": 130,
    "input_token_details": {"text_tokens": 100, "audio_tokens": 30, "cached_tokens": 0},
    "output_tokens": 120,
    "output_token_details": {"text_tokens": 20, "audio_tokens": 100},
    "total_tokens": 250,
}
ANSWERED = ("response.create", "input_audio_buffer.append")
_serial = itertools.count(1)


@route("GET", "api.openai.com/v1/realtime", logins=[API_KEY])
async def converse(handshake):
    if "model" not in handshake.query:
        raise Status.error(400, "You must provide a model parameter.", code="missing_model")
    socket = await handshake.websocket()
    await socket.send_json({"type": "session.created", "session": {"model": handshake.query["model"]}})
    async for message in socket:
        event_type = json.loads(message.data).get("type")
        if event_type in ANSWERED:
            await _respond(socket)
        elif event_type == "session.update":
            await socket.send_json({"type": "session.updated"})
        else:
            error = {"type": "invalid_request_error", "code": "invalid_value", "param": "type"}
            await socket.send_json({"type": "error", "error": error})
    return socket


async def _respond(socket):
    response = {"id": f"resp_live{next(_serial)}", "object": "realtime.response", "status": "in_progress"}
    await socket.send_json({"type": "response.created", "response": response})
    sound = {"type": "response.output_audio.delta", "response_id": response["id"], "delta": "AAAA" * 500}
    await socket.send_json(sound)
    await socket.send_json(
        {"type": "response.done", "response": response | {"status": "completed", "usage": USAGE}}
    )
