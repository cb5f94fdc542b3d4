"""A classifier that only pi can reach. The stand-in's TypeSafe plays its provider."""

import json

import pytest

from tests.standin import Reply, Status, tool_call
from tests.standin.endpoints.decisions import TYPESAFE_KEY

pytestmark = pytest.mark.e2e

CLASSIFIER = "vercel-ai-gateway/baseten/bison-1"
ASKED = {
    "state": {"log": "é", "exit": None},
    "questions": {
        "flaky": {"type": "bool", "instructions": "Transient?"},
        "risk": {"type": "score", "instructions": "Risk?", "criteria": ["low", "high"]},
    },
}


def test_any_classifier_of_pis_is_listed_chosen_recorded_and_stopped(world, standin):
    def said(command):
        return "\n".join(
            event.get("message", "") for event in pi.prompt(command).of_type("extension_ui_request")
        )

    def decide():
        standin.reply(Reply(tool_call("openai_decide", ASKED)), "Done.")
        return json.loads(pi.prompt("Decide").tool_outputs[0])

    provider = {"baseUrl": "https://api.typesafe.ai/v1", "apiKey": TYPESAFE_KEY}
    (world.agent_dir / "models.json").write_text(json.dumps({"providers": {"vercel-ai-gateway": provider}}))
    pi = world.pi_session()
    listed = said("/openai-decisions models")
    assert CLASSIFIER in listed
    assert "cloudflare-workers-ai/" in listed
    assert "pi has no classifier" in said("/openai-decisions use nobody/model")
    said("/openai-decisions use opencode/gemini-decision-1")
    assert "`/login opencode`" in decide()["error"]

    said(f"/openai-decisions use {CLASSIFIER}")
    result = decide()
    assert result["answers"] == {
        "flaky": {"type": "bool", "probability": 0.8},
        "risk": {"type": "score", "score": 0.25, "confidence": 0.5},
    }
    assert result["usage"] == {"input_tokens": 90, "output_tokens": 0, "cost_usd": pytest.approx(0.000009)}
    assert standin.seen("/systemone")[0].body["state"] == ASKED["state"]

    standin.fail("/systemone", Status.error(500, "Your state said SECRET"))
    failed = decide()
    assert failed["status"] == "error"
    assert "SECRET" not in str(failed)

    world.pitap("budget", "set", "dollars", "--stop", "$0")
    assert "budget lift" in decide()["error"]
    assert len(standin.seen("/systemone")) == 2
    rows = [row for row in world.json("log") if row["kind"] == "openai_decide"]
    assert [(row["model"], row["outcome"]) for row in rows] == [
        ("baseten/bison-1", "completed"),
        ("baseten/bison-1", "failed"),
    ]
