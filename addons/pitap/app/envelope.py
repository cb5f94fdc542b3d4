"""An action's request and answer as JSON, the same over the control API and within one process."""

from pathlib import Path
from typing import Any

import msgspec

from pitap.app import action
from pitap.app.hub import Hub
from pitap.core.errors import NeedsConfirmation


class Request(msgspec.Struct):
    parameters: dict[str, Any] = {}
    folder: str | None = None
    confirmed: bool = False
    # Without a width the answer holds data; with one, text.
    width: int | None = None
    color: bool = False


async def answer(hub: Hub, name: str, request: Request) -> bytes:
    call = action.Call(hub, Path(request.folder) if request.folder else None, confirmed=request.confirmed)
    try:
        reply = await action.run(name, call, request.parameters)
    except NeedsConfirmation as question:
        return msgspec.json.encode({"confirm": str(question)})
    if request.width is None:
        return msgspec.json.encode({"data": reply.data, "exit_code": reply.exit_code}, enc_hook=str)
    text = await reply.text(max(20, request.width), request.color)
    return msgspec.json.encode({"text": text, "exit_code": reply.exit_code})
