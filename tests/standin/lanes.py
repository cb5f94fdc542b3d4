"""The lanes of one WebSocket of the Responses API, and the steering of their responses."""

import asyncio
import dataclasses
import json
import time

from aiohttp import WSMsgType

from .streams import MessageStream


class Lanes:
    """Messages with one `stream_id` are answered in order, and lanes run side by side.

    `answer(turn, socket, histories)` plays one turn, and returns what the lane's next may continue from.
    """

    def __init__(self, handshake, socket, answer):
        self._handshake = handshake
        self._socket = socket
        self._answer = answer
        self._queues = {None: asyncio.Queue()}
        self._workers = []
        # The turns that are being answered, each with the steering input that it has accepted.
        self._active = {}

    async def read(self):
        try:
            async for message in self._socket:
                if message.type is not WSMsgType.TEXT:
                    await self._socket.close(code=1003)
                    break
                await self._take(message.data)
        finally:
            self._queues[None].put_nowait(None)
            for worker in self._workers:
                worker.cancel()

    async def _take(self, raw):
        event = _routing_members(raw)
        if event.get("type") == "response.steer":
            await self._steer(event)
            return
        lane = event.get("stream_id")
        if lane not in self._queues:
            self._queues[lane] = asyncio.Queue()
            self._workers.append(asyncio.create_task(self.serve(lane)))
        self._queues[lane].put_nowait(raw)

    async def serve(self, lane):
        connection = self._handshake.connection
        histories = {}
        connection.busy = False
        while (raw := await self._queues[lane].get()) is not None:
            connection.busy = True
            while raw is not None:
                fresh = {"full_input": [], "events": [], "status": None, "received_at": time.monotonic()}
                turn = dataclasses.replace(self._handshake, raw=raw, transport="websocket", **fresh)
                self._active[turn] = []
                histories = await self._answer(turn, self._socket, histories)
                raw = _successor(turn, self._active.pop(turn))
            connection.busy = bool(self._active)

    async def _steer(self, event):
        parent = event.get("previous_response_id")
        turn = next((turn for turn in self._active if parent and turn.response_id == parent), None)
        if event.keys() != {"type", "previous_response_id", "input"} or not event["input"]:
            code = "invalid_input"
        elif not turn:
            code = "response_not_found"
        elif turn.body["model"].startswith("gpt-5"):
            code = "steering_not_supported"
        else:
            self._active[turn].append({"role": "user", "content": event["input"]})
            steer = {"id": "steer_invented", "previous_response_id": parent}
            await MessageStream(turn, self._socket).send({"type": "response.steer.accepted", "steer": steer})
            return
        steer = {"previous_response_id": parent, "input": event.get("input")}
        error = {"type": "invalid_request_error", "code": code, "message": "The input was not queued."}
        await self._socket.send_json({"type": "response.steer.failed", "steer": steer, "error": error})


def _routing_members(raw):
    """The message as an object, if it may name a lane or steer. Other messages are parsed only once."""
    if b'"stream_id"' not in raw and b'"response.steer"' not in raw:
        return {}
    try:
        event = json.loads(raw)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def _successor(turn, steering):
    """The request that the service makes up to go on from a steered response, with the same settings."""
    if not steering:
        return None
    return json.dumps(turn.body | {"previous_response_id": turn.response_id, "input": steering}).encode()
