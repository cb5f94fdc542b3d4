"""Plans with more than the two usual windows: side allowances and monthly credit caps."""

import pytest

from tests.standin import Window
from tests.standin.limits import MonthlyCap, SideAllowance
from tests.support import wait_until

pytestmark = pytest.mark.e2e

SIDE_MODEL = "gpt-9-otter"


def left(bucket):
    return {window["label"]: window["left_percent"] for window in bucket["windows"]}


def check(world, *arguments):
    return world.pitap("usage", "--check", *arguments, check=False).returncode


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_a_side_allowance_leaves_the_main_one_alone(world, standin, transport):
    standin.catalog.add(SIDE_MODEL)
    standin.limits.primary = Window(25, 10080, 1_900_000_000)
    standin.limits.secondary = None
    side = standin.limits.sides[SIDE_MODEL] = SideAllowance()
    client = world.client()
    world.pitap("usage")
    side.primary.used_percent = 20
    assert client.turn(transport, model=SIDE_MODEL).completed
    usage = world.json("usage")
    assert left(usage) == {"weekly": 75}
    assert [(each["name"], left(each)) for each in usage["buckets"]] == [
        ("Side Model", {"5h": 80, "weekly": 12})
    ]
    assert check(world, "50") == 0
    assert check(world, "50", "--model", SIDE_MODEL) == 1
    assert "Side Model: 5h 80%" in world.pitap("status").stdout
    assert len(standin.seen("/wham/usage")) == 1


@pytest.mark.parametrize("in_usage", [True, False])
def test_a_monthly_cap_is_a_window_that_is_watched_during_turns(world, standin, in_usage):
    limits = standin.limits
    limits.plan = "business"
    limits.primary = limits.secondary = None
    limits.cap = MonthlyCap(used=1800, in_usage=in_usage)
    world.settings(usage={"poll_seconds": 1})
    client = world.client()
    assert check(world, "30") == 0
    assert "monthly 85%" in world.pitap("status").stdout
    limits.cap.used = 11760

    def left_after_a_turn():
        assert client.turn("websocket").completed
        return [window["used_percent"] for window in world.json("status")["quota"]["windows"]] == [98]

    wait_until(left_after_a_turn)
    assert check(world, "30") == 1


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_the_budget_judges_a_turn_by_its_models_allowance(world, standin, transport):
    standin.catalog.add(SIDE_MODEL)
    side = standin.limits.sides[SIDE_MODEL] = SideAllowance()
    world.pitap("budget", "set", "quota", "--stop", "20")
    client = world.client()
    assert client.turn(transport, model=SIDE_MODEL).completed
    assert not client.turn(transport, model=SIDE_MODEL).completed
    assert client.turn(transport).completed
    side.secondary.used_percent = 5
    standin.limits.secondary.used_percent = 95
    world.pitap("usage", "--refresh")
    assert client.turn(transport, model=SIDE_MODEL).completed
    assert not client.turn(transport).completed
    assert len(standin.turns) == 3


def test_the_budget_asks_for_a_cap_that_no_turn_reports(world, standin):
    limits = standin.limits
    limits.plan = "business"
    limits.primary = limits.secondary = None
    limits.cap = MonthlyCap(used=11760)
    world.settings(usage={"poll": False})
    world.pitap("budget", "set", "quota", "--stop", "10")
    assert "2% of the monthly quota is left" in str(world.client().sse().json())
    assert not standin.turns
