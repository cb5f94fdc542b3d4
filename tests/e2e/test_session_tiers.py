"""Whose tier the real pi's forks and sub-agents get."""

import re
import shutil

import pytest

from tests.standin import API_KEY, CODEX, Reply, tool_call
from tests.standin.faults import Pause
from tests.support.world import REPOSITORY

pytestmark = pytest.mark.e2e

SUBAGENT = REPOSITORY / ".tools/node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent"
FLEX_MODEL = "gpt-6.1-sol"
AGENT = f"---\nname: scout\ndescription: Looks around\nmodel: openai/{FLEX_MODEL}\n---\nLook around.\n"

# A sub-agent inside pi's own process, which loads no extension and so has no bridge.
IN_PROCESS_AGENT = """
import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export default function (pi) {
  pi.registerCommand("scout", {
    handler: async (_, ctx) => {
      const sessionManager = SessionManager.inMemory();
      const { session } = await createAgentSession({ model: ctx.model, sessionManager });
      await session.prompt("Look");
      session.dispose();
    },
  });
}
"""


def sent(standin):
    return [turn.body.get("service_tier") for turn in standin.turns]


def test_sub_agents_run_on_the_tier_that_their_parent_has_now(world, standin):
    shutil.copytree(SUBAGENT, world.agent_dir / "extensions/subagent")
    (world.agent_dir / "agents").mkdir()
    (world.agent_dir / "agents/scout.md").write_text(AGENT)
    pi = world.pi_session(login=API_KEY, model=FLEX_MODEL)
    pi.prompt("/fast")
    pi.prompt("/flex")
    standin.reply(Reply(tool_call("subagent", {"agent": "scout", "task": "Look"})), "Found it.", "Done.")
    assert "Found it." in pi.prompt("Delegate").tool_outputs[0]
    assert sent(standin) == ["flex"] * 3
    assert len({turn["session"] for turn in world.turns(3)}) == 2


@pytest.mark.parametrize("login", [API_KEY, CODEX])
def test_a_sub_agent_in_pis_own_process_has_its_parents_tier(world, standin, login):
    extension = world.root / "scout.ts"
    extension.write_text(IN_PROCESS_AGENT)
    pi = world.pi_session("-e", extension, login=login)
    pi.prompt("/fast")
    pi.prompt("/scout")
    assert world.turns(1)[0]["session"] != pi.session_id
    pi.prompt("/fast off")
    pi.prompt("/scout")
    world.turns(2)
    assert sent(standin) == ["priority", None]


def test_forks_keep_the_tier_and_new_sessions_do_not(world, standin):
    world.pitap("tier", "fast")
    pi = world.pi_session(login=API_KEY)
    pi.prompt("/openai-tier standard 30m")
    pi.prompt("One")
    pi.prompt("Two")
    first = pi.session_id
    until = world.json("tier", "--session", first)["until"]
    pi.command("fork", entryId=pi.command("get_fork_messages")["messages"][-1]["entryId"])
    pi.prompt("In the fork")
    assert pi.session_id != first
    assert world.json("tier", "--session", pi.session_id)["until"] == until
    world.pi("--fork", pi.command("get_state")["sessionFile"], "In another pi", login=API_KEY)
    pi.command("new_session")
    pi.prompt("Afresh")
    assert sent(standin) == ["default"] * 4 + ["priority"]


def test_ttft_is_the_servers_when_a_tier_change_makes_pi_reconnect(world, standin):
    world.pitap("tier", "fast")
    pi = world.pi_terminal()
    pi.wait_for("» Fast")
    pi.submit("One")
    pi.wait_for("TTFT")
    pi.wait_for("Working", gone=True)
    pi.submit("/fast off")
    pi.wait_for("Standard is on")
    standin.reply(Reply("A slow answer.", before=Pause(2)))
    pi.submit("Two")
    pi.wait_for("A slow answer.")
    screen = pi.wait_for("Working", gone=True)
    assert sent(standin) == ["priority", None]
    # The stand-in waited this long, so a figure in milliseconds timed something else.
    assert float(re.search(r"TTFT ([\d.]+)s", screen)[1]) >= 2
