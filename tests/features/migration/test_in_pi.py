"""The commands of the replaced extensions, in the real pi."""

import json

import pytest
from PIL import Image

pytestmark = pytest.mark.e2e

NEIGHBOUR = """
import { createWriteToolDefinition } from "@earendil-works/pi-coding-agent";
export default (pi) => {
  pi.registerCommand("99settings", { handler: async (_, ctx) => ctx.ui.notify("The neighbour's own") });
  pi.registerTool(createWriteToolDefinition("/elsewhere"));
};
"""


def said(pi, command):
    return json.dumps(pi.prompt(command).events)


def test_former_commands_do_their_job_and_never_reach_the_model(world, standin):
    Image.new("RGB", (32, 32)).save(world.project / "an otter.png")
    pi = world.pi_session()
    for command in ("/codex-minimal-tools", "/codex-minimal-tools doctor", "/codex-minimal-tools:doctor"):
        assert "goes through pitap" in said(pi, command)
    assert "Usage: /openai-settings" in said(pi, "/99settings")
    assert "The tier is off" in said(pi, "/fast status")
    drawn = said(pi, '/image-gen a hat for @otto @"an otter.png"')
    assert f"Edited {world.project}" in drawn
    assert "where pi runs" not in drawn
    assert standin.seen("/images/edits")[0].body["prompt"] == "a hat for @otto"
    assert not standin.turns

    pi.prompt("/skill:gpt-image-prompts a logo")
    assert '<skill name=\\"image-prompts\\"' in json.dumps(standin.turns[-1].full_input)


def test_a_neighbour_keeps_its_command_and_a_typed_image_says_where_it_went(world, standin):
    (world.root / "neighbour.ts").write_text(NEIGHBOUR)
    pi = world.pi_session("-e", world.root / "neighbour.ts")
    assert "The neighbour's own" in said(pi, "/99settings")
    assert "on the machine where pi runs" in said(pi, "/openai-image an otter")
    assert len(list(world.project.rglob("*.png"))) == 1
