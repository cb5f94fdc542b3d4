import time

import pytest

from pitap.wire.turn import Turn
from tests.standin import API_KEY, CODEX, Gate, Reply, Usage
from tests.support import ledger

pytestmark = pytest.mark.e2e

# At $2 for a million input tokens.
FORTY_CENTS = Usage(input=200_000, output=0)


def spent(dollars, seconds_ago=1, login="api_key"):
    return Turn(time.time() - seconds_ago, login=login, cost_usd=dollars)


def test_nothing_is_limited_until_asked(world, standin):
    ledger.add_turns(world, [spent(9000)])
    standin.limits.primary.used_percent = 99
    assert "No budget is set" in world.pitap("budget").stdout
    assert all(world.client(login).sse().completed for login in (API_KEY, CODEX, CODEX))


def test_real_pi_shows_a_stop_on_dollars_and_does_not_retry(world, standin):
    # pi retries an error whose text holds 429 or 500.
    ledger.add_turns(world, [spent(500)])
    world.pitap("budget", "set", "dollars", "--stop", "$429")
    run = world.pi("hello", login=API_KEY)
    (error,) = run.errors
    assert "API use today is $500.00, and your budget's limit is $429.00" in error
    assert "pitap budget lift" in error
    assert (run.of_type("auto_retry_start"), standin.turns) == ([], [])
    world.pitap("budget", "lift")
    assert world.pi("hello", login=API_KEY).errors == []


@pytest.mark.parametrize("transport", ["sse", "auto"])
def test_real_pi_shows_a_stop_on_quota_and_goes_on_after_a_lift(world, standin, transport):
    world.pitap("budget", "set", "quota", "--stop", "10%")
    pi = world.pi_session(transport=transport)
    assert pi.prompt("one").errors == []
    standin.limits.secondary.used_percent = 92
    assert pi.prompt("two").errors == []
    stopped = pi.prompt("three")
    (error,) = stopped.errors
    assert "8% of the weekly quota is left" in error
    assert (stopped.of_type("auto_retry_start"), len(standin.turns)) == ([], 2)
    assert "new turns are stopped" in world.pitap("status").stdout
    pi.prompt("/openai-budget lift")
    assert world.json("budget")["quota"]["lifted_until"] == standin.limits.secondary.reset_at
    assert pi.prompt("four").errors == []
    assert standin.turns[-1].transport == standin.turns[0].transport
    world.pitap("budget", "restore")
    assert pi.prompt("five").errors


def test_the_days_dollars_warn_then_leave_fast_then_stop(world, standin):
    ledger.add_turns(world, [spent(50, seconds_ago=90_000), spent(50, login="codex"), spent(0.1)])
    world.pitap("tier", "fast")
    world.pitap("budget", "set", "dollars", "--warn", "0.5", "--standard", "1.5", "--stop", "2.4")
    standin.responder = lambda turn: Reply("Answered.", usage=FORTY_CENTS)
    pi = world.pi_terminal(login=API_KEY, columns=200)
    pi.wait_for("Fast")
    for count, expected in enumerate(
        ["API use today is $0.90.", "Fast and Ultrafast are off", "", "out of budget"], 4
    ):
        pi.submit("go")
        world.turns(count)
        pi.wait_for(expected)
    assert pi.screen().count("Fast and Ultrafast are off") == 1
    assert [turn.body.get("service_tier") for turn in standin.turns] == ["priority", "priority", None, None]
    world.pitap("restart")
    assert world.json("budget")["dollars"].items() >= {"now": 2.5, "reached": "stop"}.items()
    assert world.client(API_KEY).sse().json()["error"]["code"] == "pitap_refused"
    assert world.client(CODEX).sse().completed
    assert world.client(API_KEY, user_agent="my-script/1").sse().completed


def test_a_lift_to_get_fast_back_leaves_the_stop_in_force(world):
    ledger.add_turns(world, [spent(12)])
    world.pitap("budget", "set", "dollars", "--standard", "10", "--stop", "25")
    assert "except the stop" in world.pitap("budget", "lift").stdout
    ledger.add_turns(world, [spent(14)])
    assert world.client(API_KEY).sse().json()["error"]["code"] == "pitap_refused"
    assert "new turns are stopped" in world.pitap("budget").stdout
    assert "new turns are stopped" in world.pitap("status").stdout
    world.pitap("budget", "lift")
    assert world.client(API_KEY).sse().completed


def test_a_tier_that_the_client_sets_is_left_too(world, standin):
    world.pitap("budget", "set", "quota", "--standard", "70")
    client = world.client()
    for _ in range(2):
        assert client.sse(service_tier="priority").completed
    assert [turn.body.get("service_tier") for turn in standin.turns] == ["priority", None]


def test_a_turn_in_flight_is_never_cut(world, standin):
    gate = Gate()
    standin.reply(Reply("so far", gate, "the rest"))
    socket = world.client().websocket()
    socket.send()
    gate.wait()
    world.pitap("budget", "set", "quota", "--stop", "100")
    gate.release()
    assert socket.answer().completed
    assert socket.turn().events[-1]["error"]["code"] == "pitap_refused"


def test_a_stop_ends_with_its_window(world):
    ledger.add_readings(world, 18000, time.time() - 5, [(time.time() - 600, 99)])
    world.pitap("budget", "set", "quota", "--stop", "10")
    assert world.json("budget")["quota"]["reached"] is None
    assert world.client().sse().completed


def test_a_project_can_tighten_a_limit_but_not_loosen_or_lift_one(world):
    world.pitap("budget", "set", "dollars", "--warn", "5", "--stop", "20")
    (world.project / ".pi").mkdir()
    dollars = "warn = 2, stop = 99, lifted_until = 2999-01-01T00:00:00Z"
    (world.project / ".pi/pitap.toml").write_text(f"[budget]\ndollars = {{{dollars}}}\nquota.stop = 30\n")
    state = world.json("budget")
    assert state["dollars"].items() >= {"warn": 2, "stop": 20, "lifted_until": None}.items()
    assert state["quota"]["stop"] == 30


def test_limits_are_changed_one_by_one_and_bad_ones_are_refused(world):
    world.pitap("budget", "set", "quota", "--warn", "30", "--stop", "5")
    for bad in ("101", "-1", "nan", "lots", "$25"):
        assert world.pitap("budget", "set", "quota", f"--stop={bad}", check=False).returncode == 2
    assert (
        world.json("budget", "set", "Quota", "--warn", "OFF")["quota"].items()
        >= {"warn": None, "stop": 5}.items()
    )
    assert "No limit is holding anything back" in world.pitap("budget", "lift").stdout
    assert "lifted until" in world.pitap("budget", "lift", "--for", "2h").stdout
    assert "No budget is set" in world.pitap("budget", "off").stdout
