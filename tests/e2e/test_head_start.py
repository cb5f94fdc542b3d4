"""The real pi, opening while its daemon is still starting."""

import json

import pytest

from pitap.util.files import locked
from tests.support import wait_until

pytestmark = pytest.mark.e2e

# Like a plan mode: as the session starts, it leaves out a tool of pitap's.
LIMITING_EXTENSION = """export default (pi) => pi.on("session_start", () =>
  pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "openai_websearch")));"""


def first_request(terminal, standin):
    terminal.submit("Hello")
    terminal.wait_for("Hello from the stand-in.")
    terminal.close()
    return standin.turns[-1]


def offered(turn):
    """The instructions, the tools and the prompt, as text."""
    return json.dumps([turn.body.get("instructions"), turn.body.get("tools"), turn.full_input])


def test_pi_opens_before_its_daemon_and_sends_what_it_would_have_sent(world, standin):
    (world.agent_dir / "extensions").mkdir()
    (world.agent_dir / "extensions/limiting.ts").write_text(LIMITING_EXTENSION)
    pi = world.pi_terminal()
    pi.wait_for("image-prompts")
    usual = first_request(pi, standin)
    assert "image-prompts" in offered(usual) and "openai_websearch" not in offered(usual)
    wait_until((world.pitap_home / "head-start.json").exists)
    world.pitap("stop")

    # While the lock is held, no daemon can start.
    with locked(world.pitap_home / "daemon.lock"):
        pi = world.pi_terminal()
        pi.wait_for("image-prompts")
        pi.submit("/fast")
    pi.wait_for("» Fast")
    early = first_request(pi, standin)
    assert early.body["service_tier"] == "priority"
    assert offered(early) == offered(usual)
    assert len(standin.turns) == 2
    assert world.json("status")["faults"] == {}

    world.pitap("stop")
    world.settings(image={"enabled": False})
    pi = world.pi_terminal()
    pi.wait_for("weekly")
    changed = first_request(pi, standin)
    assert "openai_image" not in offered(changed) and "image-prompts" not in offered(changed)
