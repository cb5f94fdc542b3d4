"""A turn costs the same in the ledger, in pi and in the budget: the price of the tier that was served."""

import json

import pytest

from tests.standin import API_KEY, CODEX, Reply, Usage
from tests.support.client import MODEL
from tests.support.prices import ultrafast_multiple

pytestmark = pytest.mark.e2e

USAGE = Usage(input=10_000, cached=4000, output=500)
STANDARD_DOLLARS = 0.012 + 0.0004 + 0.005


def pi_cost(pi):
    return pi.prompt("Hello").last["usage"]["cost"]["total"]


@pytest.mark.parametrize(
    ("login", "tier", "sent", "multiple"),
    [
        (API_KEY, "fast", "priority", 2),
        (CODEX, "fast", "priority", 2),
        (API_KEY, "ultrafast", "ultrafast", ultrafast_multiple()),
    ],
)
def test_pis_default_model_gets_the_tier_at_its_price(world, standin, login, tier, sent, multiple):
    standin.reply(Reply("Hi.", usage=USAGE))
    world.pitap("tier", tier, "--yes")
    pi = world.pi_session(login=login)
    dollars = pytest.approx(STANDARD_DOLLARS * multiple)
    assert pi_cost(pi) == dollars
    assert pi.command("get_session_stats")["cost"] == dollars
    (turn,) = world.turns(1)
    assert (turn["model"], turn["cost_usd"], turn["price_multiple"]) == (MODEL, dollars, multiple)
    assert standin.turns[0].body["service_tier"] == sent


def test_a_downgrade_a_long_cache_write_and_a_model_with_its_own_multiple(world, standin):
    standin.reply(
        Reply("Served at Standard.", tier="default", usage=Usage(input=40_000, output=1000)),
        Reply("Kept.", usage=Usage(input=100_000, cache_write=100_000, cache_write_12h=100_000, output=0)),
        Reply("1.75 times.", usage=Usage(input=100_000, output=0)),
    )
    world.pitap("tier", "fast")
    world.pitap("config", "set", "budget.dollars.stop", "1.5")
    pi = world.pi_session(login=API_KEY)
    costs = []
    for model in ("gpt-5.5", MODEL, "gpt-4.1"):
        pi.command("set_model", provider="openai", modelId=model)
        costs.append(pi_cost(pi))
    assert costs == pytest.approx([0.23, 1.0, 0.35])
    assert [turn["cost_usd"] for turn in world.turns(3)] == pytest.approx(costs)
    assert "$1.58" in world.pitap("budget", check=False).stdout


def test_a_model_that_only_pi_knows_has_pis_price_and_one_that_nobody_knows_has_none(world, standin):
    model = {"id": "gpt-99", "cost": {"input": 10, "output": 100, "cacheRead": 1, "cacheWrite": 0}}
    (world.agent_dir / "models.json").write_text(json.dumps({"providers": {"openai": {"models": [model]}}}))
    standin.catalog.api_fast |= {"gpt-99", "gpt-100"}
    standin.responder = lambda turn: Reply("Hi.", usage=USAGE)
    world.pitap("tier", "fast")
    for name in ("gpt-99", "gpt-100"):
        world.pi("Hello", login=API_KEY, model=name)
    assert [turn["tier_sent"] for turn in world.turns(2)] == ["priority"] * 2
    assert [turn["cost_usd"] for turn in world.turns(2)] == [pytest.approx(2 * 0.114), None]
