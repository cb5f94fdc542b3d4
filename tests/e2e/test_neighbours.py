"""pitap beside other people's packages, in the real pi, with only loopback reachable."""

import json
import sys

import pytest
from PIL import Image

from tests.standin import API_KEY, CODEX, Reply, custom_call, tool_call
from tests.support import wait_until
from tests.support.isolated import isolated
from tests.support.pi import PiSession
from tests.support.world import PI, REPOSITORY

pytestmark = pytest.mark.e2e

PACKAGES = REPOSITORY / ".tools/neighbours/node_modules"
# Runs the remote command on this machine, unless the file `down` is beside it. With -N it
# stands for the shared connection.
SSH = """#!/bin/sh
[ -e "$(dirname "$0")/down" ] && echo "Connection refused" >&2 && exit 255
for word; do
    [ "$previous" = -S ] && control=$word
    case $word in
    -O | -G) exit 0 ;;
    -N) touch "$control" && exec sleep 600 ;;
    esac
    previous=$word
done
exec sh -c "$word"
"""
MCP_SERVER = """
import os
from mcp.server.mcpserver import MCPServer

server = MCPServer("probe")

@server.tool()
def proxy() -> str:
    return os.environ["HTTPS_PROXY"]

server.run()
"""


def install(world, name):
    assert (PACKAGES / name).is_dir(), f"scripts/test installs {name}"
    world.pi_settings(packages=[str(PACKAGES / name)])


def outputs(pi, standin, *calls):
    """What each tool call returns, when the model makes one after the other."""
    standin.reply(*map(Reply, calls), "Done.")
    return pi.prompt("Go").tool_outputs


@pytest.mark.parametrize(("login", "installed"), [(API_KEY, False), (CODEX, True)])
@isolated
def test_pi_subagents_children_are_tiered_recorded_and_stopped(world, standin, login, installed):
    def child_turns():
        return [turn for turn in standin.turns if "You are a delegated" in json.dumps(turn.full_input)]

    def respond(turn):
        if turn in child_turns() and len(child_turns()) == 1:
            return Reply(tool_call("bash", {"command": "printenv HTTPS_PROXY > seen"}))
        return Reply("Finished.")

    install(world, "pi-subagents")
    world.env["TMPDIR"] = world.root
    standin.responder = respond
    if installed:
        world.pitap("install")
        command, _ = world.pi_command(login=login, transport="sse")
        pi = PiSession(world.spawn(PI, *command[2:], "--mode", "rpc"))
    else:
        pi = world.pi_session(login=login)
    pi.prompt("/fast")

    pi.prompt("/run delegate Look --bg")
    wait_until(lambda: len(child_turns()) == 2, lambda: pi.events)
    assert [turn.body["service_tier"] for turn in child_turns()] == ["priority"] * 2
    assert (world.project / "seen").read_text().strip() == standin.url
    parent = pi.session_id
    wait_until(lambda: len([turn for turn in world.json("log") if turn["session"] != parent]) == 2)
    if login != API_KEY:
        return

    world.pitap("budget", "set", "dollars", "--stop", "$0.000001")
    pi.prompt("/run delegate Again --bg")
    wait_until(lambda: any("budget lift" in file.read_text() for file in world.root.rglob("status.json")))
    assert len(child_turns()) == 2


@isolated
def test_pi_ssh_remote_gets_patches_and_images_and_the_local_folder_does_not(world, standin):
    install(world, "@99percentpeople/pi-ssh-remote")
    programs = world.root / "bin"
    remote = world.root / "remote"
    for folder in (programs, remote):
        folder.mkdir()
    (programs / "ssh").write_text(SSH)
    (programs / "ssh").chmod(0o755)
    for folder in (world.project, remote):
        (folder / "a.txt").write_text("old\n")
    patch = custom_call(
        "apply_patch", "*** Begin Patch\n*** Update File: a.txt\n@@\n-old\n+new\n*** End Patch"
    )
    draw = tool_call("openai_image", {"prompt": "an otter"})
    pi = world.pi_session("--ssh", f"devbox:{remote}", env={"PATH": f"{programs}:{world.env['PATH']}"})

    said = outputs(pi, standin, patch, draw)
    assert (remote / "a.txt").read_text() == "new\n", said
    (picture,) = remote.rglob("*.png")
    with Image.open(picture) as image:
        image.load()

    (programs / "down").touch()
    draw_to_file = tool_call("openai_image", {"prompt": "an otter", "output_path": "otter.png"})
    said = outputs(pi, standin, patch, draw, draw_to_file)
    assert "Success" not in said[0]
    assert "could not be saved" in said[1]
    assert "none was made" in said[2]
    assert [path.name for path in world.project.rglob("*") if path.is_file()] == ["a.txt"]
    assert (world.project / "a.txt").read_text() == "old\n"

    assert "on the machine where pi runs" in json.dumps(pi.prompt("/openai-image an otter").events)
    assert len(list(world.project.rglob("*.png"))) == 1


@isolated
def test_pi_mcp_adapters_servers_get_the_users_own_variables(world, standin):
    install(world, "pi-mcp-adapter")
    servers = {
        "probe": {"command": sys.executable, "args": ["-c", MCP_SERVER]},
        "pitap": {"command": "pitap", "args": ["mcp"]},
    }
    (world.agent_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    pi = world.pi_session("--fast")
    proxy, found = outputs(
        pi,
        standin,
        tool_call("mcp", {"server": "probe", "tool": "probe_proxy"}),
        tool_call("mcp", {"server": "pitap", "tool": "pitap_openai_websearch", "args": {"query": "otters"}}),
    )
    assert standin.url in proxy
    assert "Otters live beside rivers." in found
    assert {turn.body["service_tier"] for turn in standin.turns} == {"priority"}


@isolated
def test_pi_web_access_searches_through_pitap_as_it_does_directly(world, standin):
    install(world, "pi-web-access")
    settings = {"provider": "openai", "openaiUseAlphaSearch": True, "toolActivation": "eager"}
    (world.agent_dir / "web-search.json").write_text(json.dumps(settings))
    search = tool_call("web_search", {"query": "otters"})
    for direct in (True, False):
        pi = world.pi_session(direct=direct)
        said = outputs(pi, standin, search)
        assert "Otter facts" in said[0], said
    assert "Otter facts" in outputs(pi, standin, tool_call("openai_websearch", {"query": "otters"}))[0]
    assert world.json("status")["faults"] == {}


@isolated
def test_pi_codex_api_keeps_working_and_is_named_as_a_clash(world, standin):
    install(world, "@99percentpeople/pi-codex-api")
    pi = world.pi_session("--fast")
    found, drawn = outputs(
        pi,
        standin,
        tool_call("codex_search", {"search_query": [{"q": "otters"}]}),
        tool_call("codex_image", {"prompt": "an otter", "output_path": "otter.png"}),
    )
    assert "Otters live beside rivers." in found
    assert (world.project / "otter.png").exists(), drawn
    assert {turn.body["service_tier"] for turn in standin.turns} == {"priority"}
    status = world.json("status")
    assert status["extensions"]["loaded"] == ["pi-codex-api"]
    assert status["faults"] == {}
