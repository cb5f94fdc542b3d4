"""`apply_patch` and `view_image` as the real pi's tools."""

import base64
import io
import json

import pytest
from PIL import Image

from tests.standin import API_KEY, Reply, custom_call, tool_call

pytestmark = pytest.mark.e2e

PATCH = "*** Begin Patch\n*** Update File: app.py\n-old = 1\n+new = 2\n*** End Patch\n"


def offered(turn):
    declared = [tool for item in turn.full_input for tool in item.get("tools", [])]
    return {tool.get("name"): tool for tool in declared + turn.body.get("tools", [])}


def test_a_codex_model_patches_in_grammar_form_and_hears_of_a_miss(world, standin):
    (world.project / "app.py").write_text("old = 1\n")
    standin.reply(*(Reply(custom_call("apply_patch", PATCH)) for _ in range(2)), "Done.")
    run = world.pi("edit it")
    tools = offered(standin.turns[0])
    assert (tools["apply_patch"]["format"]["syntax"], "view_image" in tools) == ("lark", False)
    assert (world.project / "app.py").read_text() == "new = 2\n"
    assert run.tool_outputs[0] == "Success. Updated the following files:\nM app.py"
    assert "No file was changed. Cannot update app.py" in run.tool_outputs[1]
    assert [message["isError"] for message in run.messages("toolResult")] == [False, True]


def test_codemode_gets_the_result_and_can_catch_a_miss_but_cannot_view_images(world, standin):
    (world.project / "app.py").write_text("old = 1\n")
    world.pi_settings(defaultTools=["+codemode"])
    world.settings(tools={"view_image": True})
    script = f"""const patch = () => tools.apply_patch({{ input: {json.dumps(PATCH)} }});
    const made = await patch();
    const miss = await patch().catch(String);
    return JSON.stringify({{ made, miss, views: "view_image" in tools }});"""
    standin.reply(Reply(tool_call("codemode", {"code": script})), "Done.")
    (output,) = world.pi("edit it").tool_outputs
    result = json.loads(output[output.index("{") : output.rindex("}") + 1])
    assert result["made"]["summary"].endswith("M app.py")
    assert [(file["path"], file["added"]) for file in result["made"]["files"]] == [("app.py", 1)]
    assert ("No file was changed" in result["miss"], result["views"]) == (True, False)
    assert (world.project / "app.py").read_text() == "new = 2\n"


def test_an_older_model_gets_it_only_on_request_and_as_a_function(world, standin):
    (world.project / "app.py").write_text("old = 1\n" + "# padding for the worker process\n" * 150_000)
    world.pi("hello", login=API_KEY, model="gpt-4.1")
    assert "apply_patch" not in offered(standin.turns[-1])
    world.pitap("config", "set", "tools.apply_patch", "on")
    standin.reply(Reply(tool_call("apply_patch", {"input": PATCH})), "Done.")
    world.pi("edit it", login=API_KEY, model="gpt-4.1")
    assert offered(standin.turns[-1])["apply_patch"]["type"] == "function"
    assert (world.project / "app.py").read_text().startswith("new = 2\n# padding")


def test_a_new_file_gets_the_usual_mode_and_not_the_daemons_private_one(world, standin):
    (world.project / "mine").mkdir()
    (world.project / "mine/file").touch()
    standin.reply(
        Reply(custom_call("apply_patch", "*** Begin Patch\n*** Add File: new/file\n+\n*** End Patch"))
    )
    world.pi("add it")
    for mine, new in (("mine", "new"), ("mine/file", "new/file")):
        assert (world.project / new).stat().st_mode == (world.project / mine).stat().st_mode


def test_a_pi_limited_to_reading_cannot_patch(world, standin):
    world.pi("--tools", "read,grep", "hello")
    assert set(offered(standin.turns[-1])) == {"read", "grep"}


def test_pi_shows_the_diff(world, standin):
    (world.project / "app.py").write_text("old = 1\n")
    standin.reply(Reply(custom_call("apply_patch", PATCH)), "Done.")
    screen = world.pi_terminal("edit it").wait_for("+1 new = 2")
    assert "M app.py +1 -1" in screen
    assert "-1 old = 1" in screen


def test_view_image(world, standin):
    Image.new("RGB", (1024, 256), "red").save(world.project / "wide.png")
    Image.new("RGB", (8, 8)).save(world.home / "private.png")
    world.pitap("config", "set", "tools.view_image", "true")
    calls = [{"path": "wide.png", "detail": "low"}, {"path": "~/private.png"}]
    standin.reply(Reply(*(tool_call("view_image", call) for call in calls)), "Red.")
    run = world.pi("look")
    assert run.tool_outputs[0] == "wide.png: 1024 x 256 pixels, shown at 512 x 128"
    assert "outside the workspace" in run.tool_outputs[1]
    (sent,) = json.dumps(standin.turns[-1].full_input).split("data:image/png;base64,")[1:]
    assert Image.open(io.BytesIO(base64.b64decode(sent.partition('"')[0]))).size == (512, 128)
