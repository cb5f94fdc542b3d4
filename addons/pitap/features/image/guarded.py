"""Saves a model's picture only where pi's own `write` tool may write, and in the workspace that it sees.

That tool takes text alone. So it writes a marker under the picture's name before anything is spent.
"""

import asyncio
import base64
import os
from dataclasses import replace
from pathlib import Path

from pitap.app.tools.agent import AgentTools, Refused
from pitap.features.image.delivery import Delivered
from pitap.features.image.destination import Destination
from pitap.util.errors import UsageError
from pitap.util.files import private_folder

# In base64 this fits one argument of a command, which Linux limits to 128 KiB.
_PIECE_BYTES = 90_000


async def clear(target: Destination, tools: AgentTools) -> Destination:
    """Get the guards' consent, and find out whose disk the picture goes to. Raises Refused."""
    path = target.path
    if path is None:
        return target
    tools.require("write")
    if not tools.is_local and not path.is_relative_to(tools.folder):
        # The user's own folder for pictures is on this machine, wherever the workspace is.
        return target
    if await tools.exists(path):
        raise UsageError(f"{tools.spell(path)} exists. Choose another name.")
    marker = f"An image is about to be saved here ({os.urandom(8).hex()}).\n"
    try:
        await tools.run("write", {"path": tools.spell(path), "content": marker})
    finally:
        umask = await asyncio.to_thread(_take_marker, path, marker)
    if umask is not None:
        return replace(target, path=path.resolve(), umask=umask)
    await tools.run("bash", {"command": f"rm {tools.quote(path)}"}, undoing=True)
    waiting = private_folder(target.state / "rescued-images") / f"image-{os.urandom(4).hex()}{path.suffix}"
    return replace(target, path=waiting, remote=path)


async def upload(made: Delivered, remote: Path, tools: AgentTools) -> None:
    """Move a picture from this disk to a workspace elsewhere. If that fails, it stays here."""
    if made.path is None:
        return
    local = Path(made.path)
    data = await asyncio.to_thread(local.read_bytes)
    name = tools.quote(remote)
    partial = tools.quote(remote.with_name(f".pitap-{os.urandom(8).hex()}"))
    try:
        for start in range(0, len(data), _PIECE_BYTES):
            piece = base64.b64encode(data[start : start + _PIECE_BYTES]).decode()
            await tools.run("bash", {"command": f"echo {piece} | base64 -d >> {partial}"})
        await tools.run("bash", {"command": f"test ! -e {name} && mv {partial} {name}"})
    except Refused as error:
        made.misplaced = True
        made.notes.append(f"Cannot save {tools.spell(remote)}: {error} The image is kept at {local}.")
        await tools.execute("bash", {"command": f"rm -f {partial}"}, True)
        return
    made.path = tools.spell(remote)
    made.misplaced = False
    await asyncio.to_thread(local.unlink)


def _take_marker(path: Path, marker: str) -> int | None:
    """If the marker is on this disk, remove it and return the umask that it was made with."""
    try:
        status = path.stat()
    except OSError:
        return None
    if status.st_size != len(marker) or path.read_bytes() != marker.encode():
        return None
    path.unlink()
    return ~status.st_mode & 0o066
