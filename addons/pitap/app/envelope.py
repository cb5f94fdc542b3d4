"""An action's request and answer as JSON, the same over the control API and within one process."""

from pathlib import Path
from typing import Any

import msgspec

from pitap.app import action
from pitap.app.hub import Hub
from pitap.util.errors import NeedsConfirmation, SettingsError
from pitap.wire.identity import Identity


class ActionRequest(msgspec.Struct):
    """The parameters of an action, who calls it, and the form that the answer should take."""

    parameters: dict[str, Any] = {}
    folder: str | None = None
    # The caller's variables. A program that sends none acts as the daemon's own pi profile.
    environ: dict[str, str] | None = None
    confirmed: bool = False
    # Without a width the answer holds data; with one, text.
    width: int | None = None
    color: bool = False


async def answer(hub: Hub, name: str, request: ActionRequest) -> bytes:
    """Run the action of that name, and give its reply, or the question that it asks first, as JSON."""
    folder = Path(request.folder) if request.folder else None
    identity = Identity.of(request.environ, folder) if request.environ else Identity.own()
    call = action.Call(hub, folder, confirmed=request.confirmed, identity=identity)
    run = await action.find(hub, name)
    try:
        reply = await run(call, **request.parameters)
    except NeedsConfirmation as question:
        return msgspec.json.encode({"confirm": str(question)})
    result: dict[str, Any] = {"exit_code": reply.exit_code}
    if not reply.has_settings_problems:
        result["warnings"] = settings_problems(hub, folder)
    if request.width is None:
        result["data"] = reply.data
    else:
        result["text"] = await reply.text(max(20, request.width), request.color)
    return msgspec.json.encode(result, enc_hook=str)


def settings_problems(hub: Hub, folder: Path | None) -> list[str]:
    """What is wrong with the settings, for a command that has done its work in spite of it."""
    try:
        return hub.settings.layered(folder).problems
    except SettingsError as error:
        return [str(error)]
