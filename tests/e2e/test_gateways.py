"""Further hosts that speak OpenAI's API."""

import json

import pytest

from tests.standin import API_KEY, StandIn
from tests.standin.endpoints import gateway
from tests.support import wait_until
from tests.support.fronts import local_gateway

pytestmark = pytest.mark.e2e

BASE_URL = f"https://{gateway.HOST}/team/openai"


def point_pi_at(world, base_url):
    (world.agent_dir / "models.json").write_text(json.dumps({"providers": {"openai": {"baseUrl": base_url}}}))
    world.login(API_KEY, token=gateway.KEY)


def tiers(standin):
    return [turn.body.get("service_tier") for turn in standin.turns]


def test_a_gateway_named_while_pi_runs_gets_the_tier_the_ledger_and_the_budget(world, standin):
    point_pi_at(world, BASE_URL)
    world.pitap("tier", "fast")
    pi = world.pi_session(login=API_KEY)
    assert pi.prompt("one").errors == []
    assert f"pitap config set proxy.gateways {gateway.HOST}" in world.pitap("status", "--json").stdout
    assert world.json("log") == []

    world.pitap("config", "set", "proxy.gateways", BASE_URL.upper())
    wait_until(lambda: (world.pitap_home / "certs/ca.pem").read_text().count("BEGIN") == 2)
    assert pi.prompt("two").errors == []
    assert "proxy.gateways" not in world.pitap("status", "--json").stdout
    assert tiers(standin) == [None, "priority"]
    [turn] = world.turns()
    assert (turn["host"], turn["login"], turn["outcome"]) == (gateway.HOST, "api_key", "completed")
    assert turn["cost_usd"] > 0

    world.settings(budget={"dollars": {"stop": turn["cost_usd"] / 2}})
    assert pi.prompt("three").stop_reason == "error"
    assert len(standin.turns) == 2
    # The gateway's key is for the gateway alone.
    assert [
        seen for seen in standin.requests if seen.token == gateway.KEY and seen not in standin.turns
    ] == []


def test_a_plain_http_gateway_on_this_machine_is_reached_as_pi_would_reach_it(world, standin):
    world.quiet()
    with local_gateway(standin) as base_url, StandIn() as company_proxy:
        company_proxy.hosts.clear()
        point_pi_at(world, base_url)
        world.settings(proxy={"gateways": [base_url]})
        world.pitap("tier", "fast")
        run = world.pi("Hello", login=API_KEY, env={"HTTPS_PROXY": company_proxy.url})
    assert run.errors == []
    assert tiers(standin) == ["priority"]
    assert world.turns()[0]["host"] == base_url.split("/")[2]


def test_a_program_that_started_before_the_gateway_was_named_goes_on_working(world, standin):
    fetch = f"curl -s -o /dev/null -w '%{{http_code}} ' https://{gateway.HOST}/"
    script = f"echo ready; read _; {fetch}; {fetch}"
    program = world.spawn("pitap", "run", "--", "sh", "-c", script)
    program.stdout.readline()
    world.pitap("config", "set", "proxy.gateways", gateway.HOST)
    wait_until(lambda: (world.pitap_home / "certs/ca.pem").read_text().count("BEGIN") == 2)
    assert program.communicate("\n")[0].split()[-1] == "404"
    assert "Start it anew" in world.pitap("status", "--json").stdout


def test_a_project_cannot_name_a_gateway_and_nobody_can_name_a_wildcard(world):
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text(f'[proxy]\ngateways = ["{gateway.HOST}"]\n')
    assert gateway.HOST not in world.pitap("config", "get", "proxy.gateways").stdout
    for wrong, words in [("*.example.test", "no wildcard"), ("api.openai.com", "no gateway")]:
        assert words in world.pitap("config", "set", "proxy.gateways", wrong, check=False).stderr
