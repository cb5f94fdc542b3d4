"""Failures that users of similar tools have reported, where no feature's own tests cover them."""

import json
import shlex

import pytest

from tests.standin import API_KEY, Gate, Reply, Usage, tool_call
from tests.standin.endpoints.downloads import SMALL

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("relayed")]


def test_sse_without_a_content_type_is_streamed_and_counted_in_any_encoding(world, standin):
    client = world.client()
    encodings = [None, "gzip", "deflate", "br", "zstd"]
    for encoding in encodings:
        gate = Gate()
        standin.reply(Reply("So far", gate, content_type=None, encoding=encoding, usage=Usage(output=77)))
        with client.stream() as response:
            pieces = response.iter_raw()
            early = next(pieces)  # A proxy that buffered would wait here for good.
            gate.release()
            assert early + b"".join(pieces) == standin.turns[-1].sent
            assert "content-type" not in response.headers
    turns = world.turns(len(encodings))
    assert [(turn["outcome"], turn["output_tokens"]) for turn in turns] == [("completed", 77)] * len(
        encodings
    )


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_fast_echoed_as_default_by_the_codex_backend_is_still_fast(world, transport):
    client = world.client()
    client.turn(transport)
    world.pitap("tier", "fast")
    assert client.turn(transport).response["service_tier"] == "default"
    standard, fast = world.turns(2)
    assert (fast["tier_requested"], fast["tier_sent"], fast["tier_echoed"]) == ("fast", "priority", "default")
    assert fast["cost_usd"] == pytest.approx(2 * standard["cost_usd"])
    assert not [
        name for name in ("status", "log", "last", "why") if "downgrad" in world.pitap(name).stdout.lower()
    ]


def test_the_agents_own_curl_works_as_it_would_without_pitap(world, standin):
    """curl trusts only the user's roots, so any interception would fail it."""
    world.env["CURL_CA_BUNDLE"] = str(standin.ca_file)
    world.pitap("tier", "fast")
    body = {"model": "gpt-6.1-sol", "input": "From a script"}
    own_call = ["-H", f"Authorization: Bearer {world.tokens[API_KEY]}", "--data", json.dumps(body)]
    commands = [
        ["curl", "-fsS", "https://git.example.test/small"],
        ["curl", "-fsS", *own_call, "https://api.openai.com/v1/responses"],
    ]
    calls = [tool_call("bash", {"command": shlex.join(command)}) for command in commands]
    standin.reply(Reply(*calls), "For the script.", "Done.")

    download, answer = world.pi("Fetch both").tool_outputs
    assert download == SMALL.decode()
    assert json.loads(answer)["output"][0]["content"][0]["text"] == "For the script."
    assert standin.turns[1].body == body
    assert [turn["client"] for turn in world.turns(2)] == ["pi", "pi"]
