"""Every request of a session carries pitap's tools, so their size is held down."""

import json

import pytest

from tests.standin import Reply, tool_call

pytestmark = pytest.mark.e2e


def size(turn):
    return len(json.dumps(turn.full_input[:2], separators=(",", ":"), ensure_ascii=False).encode())


def test_the_default_tools_add_at_most_3800_bytes_and_still_check_their_limits(world, standin):
    world.pi("Hello", "--tools", "read,bash,edit,write")
    without = size(standin.turns[-1])
    too_many = tool_call("openai_websearch", {"search_query": [{"q": "otters"}] * 5})
    undeclared = tool_call("openai_websearch", {"query": "otters", "context_size": "low"})
    standin.reply(Reply(too_many), Reply(undeclared), "Done.")
    refused, found = world.pi("Search").tool_outputs

    declared = {tool["name"] for tool in standin.turns[-1].full_input[0]["tools"]}
    assert declared >= {"apply_patch", "openai_image", "openai_websearch"}
    assert size(standin.turns[-1]) - without <= 3800
    assert "search_query: give at most 4" in refused
    assert "turn0search" in found
