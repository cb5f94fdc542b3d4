"""Sessions of the real pi, as `sessions`, `status`, `top` and `log --by prompt` show them."""

import pytest

from tests.standin import Reply, tool_call
from tests.support import wait_until
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

PROMPT = "Rename the marmalade module"


def test_a_session_is_recognised_while_it_runs_and_after(world, standin):
    (world.project / ".git").mkdir()
    (world.project / "src").mkdir()
    world.pi("--name", "Fix login", "Hello")
    standin.reply(*(Reply(tool_call("bash", {"command": "true"})) for _ in range(2)), "Done.", "Done again.")
    pi = world.pi_session(cwd=world.project / "src")
    pi.prompt(PROMPT)
    pi.prompt("And the tests")
    world.turns(5)

    running, ended = world.json("sessions")
    assert (running["state"], running["first_prompt"], running["project"]) == (
        "idle",
        PROMPT,
        str(world.project),
    )
    assert (running["turns"], running["context_tokens"]) == (4, 120)
    assert (ended["state"], ended["name"], ended["first_prompt"]) == ("ended", "Fix login", None)
    status = world.pitap("status").stdout
    assert PROMPT in status
    assert "Fix login" not in status
    prompts = world.json("log", "--by", "prompt", "--session", "marmalade")
    assert [prompt["turns"] for prompt in prompts] == [3, 1]

    top = world.terminal(PITAP, "top", columns=60, rows=24)
    top.wait_for("Rename the")
    screen = top.wait_for("q Quit")
    for shown in ("Fix login", "ended", "Context", "Cost", "Quota", "% left", "Recent turns"):
        assert shown in screen
    assert "Speed" not in screen

    pi.close()
    wait_until(lambda: world.json("sessions")[0]["state"] == "ended")
    world.pitap("stop")
    stored = [path.read_bytes() for path in world.pitap_home.rglob("*") if path.is_file()]
    assert not [content for content in stored if b"marmalade" in content]
    world.pi("--session", ended["short_id"], "Go on")
    assert [each["turns"] for each in world.json("sessions", "--session", "fix login")] == [2]


def test_forks_sub_agents_and_compactions_are_marked(world, standin):
    world.pi_settings(compaction={"keepRecentTokens": 1})
    pi = world.pi_session("--name", "Main")
    pi.prompt("One")
    standin.reply(Reply(tool_call("bash", {"command": "pi --name Child -p Help </dev/null"})), "Hi.", "Done.")
    pi.prompt("Two")
    pi.command("compact")
    world.pi("--fork", pi.session_id, "--name", "Other", "Three")
    kinds = {line.split()[1]: line.split()[2] for line in world.pitap("sessions").stdout.splitlines()[1:4]}
    assert kinds == {"Main": "compacted", "Child": "sub-agent", "Other": "fork"}
    assert "compaction" in world.pitap("log").stdout
    assert world.json("history", "import")["imported"] == 0
