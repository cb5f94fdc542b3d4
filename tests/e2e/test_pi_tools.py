"""pitap's tools in the real pi."""

import json
import re

import pytest
from rich.console import Console
from rich.text import Text

from tests.standin import API_KEY, Gate, Reply, custom_call, tool_call
from tests.standin.endpoints.search import cite
from tests.standin.endpoints.wham import Wham
from tests.support import wait_until

pytestmark = pytest.mark.e2e

SUBSCRIPTION_TOOLS = {"openai_image", "openai_websearch"}
LINK = "example.org (https://example.org/otters)"


def active_tools(pi, standin):
    """Which of pitap's tools pi will run, found by calling each without arguments."""
    standin.reply(Reply(*(tool_call(name, {}) for name in sorted(SUBSCRIPTION_TOOLS))), "Done.")
    outputs = "\n".join(pi.prompt("Try them").tool_outputs)
    return {name for name in SUBSCRIPTION_TOOLS if f"Tool {name} not found" not in outputs}


def test_a_model_calls_search_and_image_and_its_citations_become_links(world, standin):
    calls = (
        tool_call("openai_websearch", {"query": "otters"}),
        tool_call("openai_image", {"prompt": "an otter"}),
    )
    answer = f"By rivers {cite('turn0search0')} or not {cite('turn9view9')}."
    standin.reply(Reply(*calls), answer)
    pi = world.pi_terminal(rows=60)
    pi.wait_for("weekly")
    pi.submit("Where do otters live?")
    pi.wait_for(f"By rivers {LINK} or not [turn9view9].")
    pi.wait_for("Otter facts  example.org")
    assert "Image an otter" in pi.wait_for(re.compile("Size +96x64"))
    assert len(list(world.project.glob(".pi/generated-images/*.png"))) == 1
    assert '"input_image"' in json.dumps(standin.turns[1].full_input)

    pi.submit("/openai-websearch more otters")
    pi.wait_for("turn1search0")
    pi.submit("/quit")
    pi.wait_for_exit()
    pi = world.pi_terminal("--continue", rows=60)
    pi.wait_for(f"By rivers {LINK}")
    pi.wait_for("example.org · turn1search1")
    pi.submit("Thanks")
    pi.wait_for("Hello from the stand-in.")
    history = json.dumps(standin.turns[-1].full_input, ensure_ascii=False)
    assert answer in history and "turn1search0" in history
    assert world.json("status")["faults"] == {}


def test_an_image_can_be_cancelled_and_a_reset_needs_a_yes(world, standin):
    wham, gate = standin.state(Wham), Gate()
    wham.grant(3 * 86400), wham.grant(9 * 86400)
    standin.fail("/images/generations", gate)
    pi = world.pi_terminal()
    pi.wait_for("weekly")
    pi.submit("/openai-image a river")
    gate.wait()
    pi.wait_for("ctrl+c to cancel")
    pi.press("C-c")
    pi.wait_for("ctrl+c to cancel", gone=True)
    assert world.turns(1)[0]["outcome"] == "cancelled"

    for keys, said, spent in [
        (["Enter"], "Nothing was changed", 0),
        (["Down", "Enter"], "credit is spent", 1),
    ]:
        pi.submit("/codex-redeem")
        pi.wait_for("Choose a reset")
        pi.press("Enter")
        pi.wait_for("→ No")
        pi.press(*keys)
        pi.wait_for(said)
        assert len(wham.spent) == spent
    pi.submit("/openai-usage")
    pi.wait_for("Reset credits")


def test_tools_follow_the_settings_and_the_model_live(world, standin):
    pi = world.pi_session(login=API_KEY)
    assert active_tools(pi, standin) == set()
    world.pitap("config", "set", "tools.other_providers", "true")
    assert active_tools(pi, standin) == SUBSCRIPTION_TOOLS
    (world.pitap_home / "settings.toml").write_text("image.enabled = false\n")
    assert active_tools(pi, standin) == set()
    pi.command("set_model", provider="openai-codex", modelId="gpt-6.2-sol")
    assert active_tools(pi, standin) == {"openai_websearch"}


def test_no_tools_means_none_of_pitaps_either(world, standin):
    world.pi("--no-tools", "--no-skills", "hi")
    assert not re.search("openai_image|apply_patch|image-prompts", json.dumps(standin.turns[0].body))


def test_codemode_gets_structured_results(world, standin):
    world.pi_settings(defaultTools=["+codemode"])
    script = 'const made = await tools.openai_image({ prompt: "an otter" }); return JSON.stringify(made);'
    standin.reply(Reply(tool_call("codemode", {"code": script})), "Done.")
    (output,) = world.pi("Draw").tool_outputs
    (saved,) = world.project.glob(".pi/generated-images/*.png")
    assert json.loads(output[output.index("{") : output.rindex("}") + 1])["path"] == str(saved)


def test_a_tool_can_take_the_conversations_latest_image(world, standin):
    draw = tool_call("openai_image", {"prompt": "an otter"})
    edit = tool_call("openai_image", {"prompt": "add a hat", "recent_images": 1})
    standin.reply(Reply(draw), Reply(edit), "Done.")
    made = world.pi("Draw").messages("toolResult")[0]["content"][1]["data"]
    (request,) = standin.seen("/images/edits")
    assert made in json.dumps(request.body)


def test_escape_cancels_a_tools_request(world, standin):
    gate = Gate()
    standin.fail("/images/generations", gate)
    standin.reply(Reply(tool_call("openai_image", {"prompt": "an otter"})))
    pi = world.pi_session()
    pi.command("prompt", message="Draw")
    gate.wait()
    assert "Generating" in json.dumps(pi.wait_for("tool_execution_update")["partialResult"])
    pi.command("abort")
    wait_until(lambda: "cancelled" in [turn["outcome"] for turn in world.json("log")])


def test_an_image_survives_clearing_the_editor_and_a_new_session(world, standin):
    standin.fail("/images/generations", gate := Gate())
    pi = world.pi_terminal()
    pi.wait_for("weekly")
    pi.submit("/openai-image a river")
    pi.wait_for("ctrl+c to cancel")
    pi.type("a draft")
    pi.wait_for("a draft")
    pi.press("C-c")
    pi.wait_for("a draft", gone=True)
    pi.submit("/new")
    pi.wait_for("New session")
    gate.release()
    pi.wait_for("From an earlier session")
    assert len(list(world.project.glob(".pi/generated-images/*.png"))) == 1


def test_a_styled_card_wraps_in_a_narrow_terminal_and_keeps_pis_background(world, standin):
    patch = f"*** Begin Patch\n*** Add File: note.md\n+{'word ' * 14}last\n*** End Patch"
    standin.reply(custom_call("apply_patch", patch), "Done.")
    pi = world.pi_terminal("Write it", columns=60)
    pi.wait_for("note.md +1")
    pi.wait_for("word last")
    screen = Text.from_ansi(pi.screen(colours=True))
    places = [screen.plain.index(text) for text in ("Patch", "note.md", "+1", "word", "last")]
    backgrounds = {screen.get_style_at_offset(Console(), place).bgcolor for place in places}
    assert len(backgrounds) == 1 and None not in backgrounds
