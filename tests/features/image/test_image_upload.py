"""Sending a picture to a workspace that only pi's `bash` tool can reach."""

import asyncio
import random
import subprocess

from pitap.app.tools.agent import AgentTools, Outcome
from pitap.features.image.delivery import Delivered
from pitap.features.image.guarded import upload

PICTURE = random.Random(0).randbytes(400_000)


def send(tmp_path, remote):
    async def execute(name, arguments, undoing):
        done = await asyncio.to_thread(subprocess.run, [name, "-c", arguments["command"]], cwd=remote)
        return Outcome(is_error=bool(done.returncode))

    waiting = tmp_path / "waiting.png"
    waiting.write_bytes(PICTURE)
    made = Delivered(None, None, None, {}, "png", str(waiting))
    tools = AgentTools(tmp_path, {"bash": "ssh.ts", "write": "ssh.ts"}, execute)
    asyncio.run(upload(made, tmp_path / "it's.png", tools))
    return made


def test_a_picture_larger_than_a_command_line_arrives_whole(tmp_path, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")
    assert send(tmp_path, remote).path == "it's.png"
    assert [path.read_bytes() for path in remote.iterdir()] == [PICTURE]
    assert not list(tmp_path.iterdir())


def test_it_stays_here_if_its_name_has_been_taken(tmp_path, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")
    (remote / "it's.png").write_bytes(b"theirs")
    assert send(tmp_path, remote).misplaced
    assert [path.read_bytes() for path in remote.iterdir()] == [b"theirs"]
    assert (tmp_path / "waiting.png").read_bytes() == PICTURE
