"""`pitap export`."""

import json
import stat

import pytest
from mitmproxy.io import read_flows_from_paths

from tests.features.inspector import story
from tests.standin import Reply, Status, tool_call

pytestmark = pytest.mark.e2e


def test_a_session_and_a_turn_as_html_and_har(world):
    story.fix_the_cart(world, "websocket").close()
    page = world.project / "cart.html"
    said = world.pitap("export", "-o", page, "--session", "rounding").stdout

    assert "7 turns with prompts, answers" in said and "7 turns with prompts" in page.read_text()
    assert "order=4599" in page.read_text() and "<script" not in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert "--force" in world.pitap("export", "-o", page, check=False).stderr

    world.pitap("export", "-o", "cart.HAR")
    flows = read_flows_from_paths([world.project / "cart.HAR"])
    assert [flow.response.status_code for flow in flows] == [200, 200, 200, 503, 200, 200, 200]
    assert flows[0].request.headers["authorization"] == "[redacted]"
    assert flows[-1].response.json()["output"][0]["content"][0]["text"] == story.ANSWER
    # The log was read twice, and sent again with every later turn.
    assert sum(flow.request.text.count("order=4599") for flow in flows) == 2

    last = world.json("log")[-1]["id"]
    (entry,) = json.loads(world.pitap("export", "-o", "-", "--format", "har", "--turn", last).stdout)["log"][
        "entries"
    ]
    sent = json.loads(entry["request"]["postData"]["text"])
    assert "previous_response_id" not in sent
    assert [item.get("call_id") for item in sent["input"]] == [
        item.get("call_id") for item in world.standin.turns[-1].full_input
    ]

    world.pitap("stop")
    assert "history.record" in world.pitap("export", "-o", "-", check=False).stderr
    assert "For 7 of them only the figures" in world.pitap("export", "-o", "-", "--no-text").stdout


def test_no_text_leaves_out_everything_that_was_written(world, standin):
    world.settings(history={"record": True})
    folder = world.root / "planted"
    folder.mkdir()
    (folder / "AGENTS.md").write_text("planted rule")
    standin.reply(
        tool_call("bash", {"command": "echo planted output"}),
        tool_call("planted_tool", {"planted": 1}),
        Status.error(400, "planted complaint", code="invalid_prompt"),
        Reply("planted answer"),
    )
    pi = world.pi_session(cwd=folder, transport="sse")
    pi.command("set_session_name", name="planted name")
    pi.prompt("planted prompt")
    pi.prompt("planted again")
    session = pi.session_id
    pi.close()
    # From here on the session comes from its recording.
    world.pitap("stop")

    for kind in ("html", "har"):
        whole = world.pitap("export", "-o", "-", "--format", kind).stdout
        assert all(f"planted {what}" in whole for what in ("rule", "output", "complaint", "answer", "prompt"))
        shapes = world.pitap("export", "-o", "-", "--format", kind, "--no-text").stdout
        assert "4 turns as shapes" in shapes
        for private in (
            "planted",
            session[:13],
            str(world.root),
            world.json("log")[0].get("account") or "planted",
        ):
            assert private not in shapes
    assert "_estimated_tokens" in shapes


def test_nothing_to_export_is_explained(world):
    assert "no session to export" in world.pitap("export", "-o", "x.html", check=False).stderr
    assert "no turn 5" in world.pitap("export", "-o", "x.html", "--turn", "5", check=False).stderr
    assert not (world.project / "x.html").exists()
