"""The real pi, through the real daemon, on every login and transport."""

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Reply, Usage, tool_call
from tests.support.fronts import as_the_hosts_themselves
from tests.support.isolated import isolated

pytestmark = pytest.mark.e2e

ROUTES = [(API_KEY, "sse"), (SIGNIN, "sse"), (CODEX, "sse"), (CODEX, "websocket")]


@pytest.mark.parametrize(("login", "transport"), ROUTES)
def test_a_tool_call_and_a_text_turn_go_fast(world, standin, login, transport):
    world.pitap("tier", "fast")
    usage = Usage(input=1000, cached=400, output=100)
    standin.reply(Reply(tool_call("bash", {"command": "echo hi"})), Reply("All done.", usage=usage))

    run = world.pi("Run echo hi", login=login, transport="auto" if transport == "websocket" else transport)

    assert (run.tool_outputs, run.text, run.errors) == (["hi\n"], "All done.", [])
    assert [(turn.transport, turn.body["service_tier"]) for turn in standin.turns] == [
        ("websocket", "priority")
    ] * 2
    turn = world.turns(2)[1]
    assert turn["session"] == run.session_id
    assert turn["project"] == str(world.project)
    assert (turn["model"], turn["transport"], turn["outcome"]) == ("gpt-6.2-sol", "websocket", "completed")
    echo = "priority" if login == API_KEY else "default"
    assert (turn["tier_requested"], turn["tier_sent"], turn["tier_echoed"]) == ("fast", "priority", echo)
    assert (turn["input_tokens"], turn["cached_tokens"], turn["output_tokens"]) == (1000, 400, 100)
    assert turn["cost_usd"] == pytest.approx(2 * (600 * 2 + 400 * 0.1 + 100 * 10) / 1e6)
    assert turn["cost_is_equivalent"] == (login != API_KEY)
    assert 'service_tier: (absent) → "priority"' in world.pitap("last").stdout
    assert world.json("status")["faults"] == {}


@pytest.mark.parametrize("carried", [True, False])
def test_a_tier_change_inside_a_continuation_resends_in_full_unseen(world, standin, carried):
    world.settings(native={"websocket": carried})
    pi = world.pi_session()
    pi.prompt("one")
    pi.prompt("two")
    world.pitap("tier", "fast")
    third = pi.prompt("three")
    pi.prompt("four")
    world.pitap("tier", "off")
    fifth = pi.prompt("five")

    assert third.errors == fifth.errors == []
    assert [
        (turn.transport, "previous_response_id" in turn.body, turn.body.get("service_tier"))
        for turn in standin.turns
    ] == [
        ("websocket", False, None),
        ("websocket", True, None),
        ("websocket", False, "priority"),
        ("websocket", True, "priority"),
        ("websocket", False, None),
    ]
    hint = "model=gpt-6.2-sol;tier=priority"
    assert [turn.headers.get("x-codex-routing-hint") for turn in standin.turns] == [
        None,
        None,
        hint,
        hint,
        None,
    ]
    assert [turn["outcome"] for turn in world.turns(5)] == ["completed"] * 5


def test_a_model_switch_never_travels_under_the_old_routing_hint(world, standin):
    pi = world.pi_session()
    pi.prompt("one")
    world.pitap("tier", "fast")
    pi.prompt("two")
    pi.command("set_model", provider="openai-codex", modelId="gpt-6-astra")

    assert pi.prompt("three").errors == []
    last = standin.turns[-1]
    assert (last.transport, last.headers["x-codex-routing-hint"]) == (
        "websocket",
        "model=gpt-6-astra;tier=priority",
    )


@pytest.mark.parametrize("login", [CODEX, API_KEY])
def test_compaction_belongs_to_its_session(world, standin, login):
    world.pi_settings(compaction={"keepRecentTokens": 1})
    pi = world.pi_session(login=login)
    pi.prompt("one " * 200)
    pi.prompt("two " * 200)
    world.pitap("tier", "fast", "--session", pi.session_id)
    pi.command("compact")

    assert "prompt_cache_key" not in standin.turns[-1].body
    assert standin.turns[-1].body["service_tier"] == "priority"
    assert {turn["session"] for turn in world.turns(3)} == {pi.session_id}


@pytest.mark.parametrize(
    "inherited",
    [{"NO_PROXY": "chatgpt.com,intranet.test"}, {"no_proxy": "*"}, {"https_proxy": ""}, {"NO_PROXY": ".com"}],
)
@isolated
def test_inherited_variables_cannot_bypass_pitap(world, standin, inherited):
    # The variables do exempt OpenAI from the user's own proxy, so pitap dials it directly.
    with as_the_hosts_themselves(standin, world.root):
        world.start()
        assert world.pi("hi", env=inherited).errors == []
    assert len(world.turns(1)) == 1


def test_setting_the_proxy_and_the_ca_by_hand_works(world, standin):
    world.pitap("tier", "fast")
    by_hand = {"HTTPS_PROXY": world.start()["HTTPS_PROXY"], "NODE_EXTRA_CA_CERTS": world.json("status")["ca"]}

    assert world.pi("hi", direct=True, env=by_hand).errors == []
    assert standin.turns[0].body["service_tier"] == "priority"


def test_pi_carries_on_after_a_restart(world, standin):
    pi = world.pi_session()
    pi.prompt("one")
    world.pitap("restart")

    assert pi.prompt("two").errors == []
    assert [turn["transport"] for turn in world.turns(2)] == ["websocket"] * 2


def test_the_output_and_exit_status_are_those_of_pi(world):
    assert world.pitap("pi", "--version").stdout.strip() == "1.12.0"
    assert world.pitap("pi", "-p", "--model", "nowhere/none", "hi", check=False).returncode == 1
