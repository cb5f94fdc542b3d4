import pytest

from tests.standin import API_KEY, CODEX

pytestmark = pytest.mark.e2e


def test_the_first_pi_is_welcomed_and_the_menu_runs_commands(world):
    world.logout(CODEX)
    pi = world.pi_terminal(login=API_KEY)
    assert "need a ChatGPT plan: /login openai-codex" in pi.wait_for("pitap is on, with your API key")

    pi.submit("/pitap")
    pi.wait_for("/openai-usage")
    pi.press("Enter")
    pi.wait_for("Fast is on for this session")

    pi.submit("/pitap")
    pi.wait_for("/openai-usage")
    pi.type("openai-image")
    pi.wait_for("→ /openai-image")
    pi.press("Enter")
    pi.wait_for("Usage: /openai-image <prompt>")

    second = world.pi_terminal("Hello", login=API_KEY)
    assert "pitap is on" not in second.wait_for("tok/s")
