"""Turns that could go round pitap: they pass through it, or else it says so."""

import json
import shlex
import sys

import pytest

from pitap.pi.launcher import BRIDGE, DAEMON_FILE
from tests.standin import API_KEY, Reply, tool_call
from tests.standin.replies import GREETING
from tests.support.client import MODEL
from tests.support.isolated import isolated
from tests.support.world import NODE_TOOLS

pytestmark = pytest.mark.e2e

NODE = NODE_TOOLS / "node"
CHILD = f"--model openai-codex/{MODEL} -p Look"
SDK_PROGRAM = f"""
import {{ createAgentSession, ModelRuntime }} from "@earendil-works/pi-coding-agent";

const modelRuntime = await ModelRuntime.create();
const model = modelRuntime.getModel("openai-codex", "{MODEL}");
const {{ session }} = await createAgentSession({{ model, modelRuntime }});
await session.prompt("Look");
console.log(session.getLastAssistantText());
session.dispose();
process.exit();
"""
OWN_SCRIPT = f"""
import openai
print(openai.OpenAI().responses.create(model="{MODEL}", input="Hi").output_text)
"""
BLOCKING_EXTENSION = f"""
import {{ execFileSync, execSync, spawnSync }} from "node:child_process";

export default (pi) => pi.registerCommand("block", {{
  async handler() {{
    execSync("printenv HTTPS_PROXY > proxies");
    execFileSync("sh", ["-c", "printenv HTTPS_PROXY >> proxies"]);
    spawnSync("printenv HTTPS_PROXY >> proxies", {{ shell: true }});
    spawnSync(process.execPath, [process.argv[1], "--no-extensions", ...{json.dumps(CHILD.split())}]);
  }},
}});
"""


def tiers(standin):
    return [turn.body.get("service_tier") for turn in standin.turns]


def shell(pi, command):
    return pi.command("bash", command=command)["output"].strip()


@isolated
def test_a_pi_in_a_command_is_tiered_and_stopped_and_other_programs_are_left_alone(world, standin):
    extension = world.root / "block.ts"
    extension.write_text(BLOCKING_EXTENSION)
    key = {"OPENAI_API_KEY": world.tokens[API_KEY]}
    pi = world.pi_session("--fast", "-e", extension, login=API_KEY, env=key)

    standin.reply(Reply(tool_call("bash", {"command": f"pi {CHILD}"})), "From the child.", "Done.")
    assert pi.prompt("Delegate").tool_outputs == ["From the child.\n"]
    assert shell(pi, f"pi --no-extensions {CHILD}") == GREETING
    pi.prompt("/block")
    assert (world.project / "proxies").read_text().split() == [standin.url] * 3
    assert tiers(standin) == ["priority"] * 5
    assert len({turn["session"] for turn in world.turns(5)}) == 4
    assert world.json("status")["missed_sessions"] == []

    world.pitap("budget", "set", "dollars", "--stop", "$0.000001")
    assert "pitap budget lift" in shell(pi, f"pi --model openai/{MODEL} -p Look")
    assert len(standin.turns) == 5

    assert shell(pi, shlex.join([sys.executable, "-c", OWN_SCRIPT])) == GREETING
    models = 'curl -sS https://api.openai.com/v1/models -H "Authorization: Bearer $OPENAI_API_KEY"'
    assert json.loads(shell(pi, models))["object"] == "list"
    assert shell(pi, "git init -q && git status --short") == "?? proxies"
    assert tiers(standin)[5:] == [None]
    assert [turn["client"] for turn in world.turns(5) if turn["client"] != "pi"] == []


@isolated
def test_a_program_on_the_sdk_goes_through_pitap(world, standin):
    (world.project / "node_modules").symlink_to(NODE_TOOLS.parent)
    (world.project / "program.mjs").write_text(SDK_PROGRAM)
    world.pitap("tier", "fast")

    assert world.pitap("run", "--", NODE, "program.mjs").stdout.strip() == GREETING
    world.pitap("install")
    assert world.run(NODE, "program.mjs").stdout.strip() == GREETING

    assert tiers(standin) == ["priority"] * 2
    assert [turn["outcome"] for turn in world.turns(2)] == ["completed"] * 2


@isolated
def test_status_and_doctor_name_a_session_that_went_round(world, standin):
    world.pitap("install")
    world.pitap("tier", "fast")
    session = world.pi("Through pitap").session_id
    assert world.json("status")["missed_sessions"] == []

    world.pi("--no-extensions", "--continue", "Round it", direct=True)
    assert tiers(standin) == ["priority", None]
    assert [missed["session"] for missed in world.json("status")["missed_sessions"]] == [session]
    assert "went round" in " ".join(world.pitap("status").stdout.split())
    (finding,) = [each for each in world.json("doctor", check=False) if each["check"] == "bypasses"]
    assert finding["state"] == "note"
    assert session[:13] in finding["detail"]


@isolated
def test_a_bypassed_session_is_not_shown_with_a_tier(world, standin):
    world.pitap("tier", "fast")
    world.start()
    pi = world.pi_session("-e", BRIDGE, direct=True, env={DAEMON_FILE: world.pitap_home / "daemon.json"})
    pi.prompt("Hello")
    assert tiers(standin) == [None]
    (session,) = world.json("status")["sessions"]
    assert session["active"] is False
    assert session["reason"] == "pitap is bypassed: HTTPS_PROXY does not lead to pitap"
