"""The real pi at a limit: in a terminal, and unattended."""

import json
import re
import time

import pytest

from tests.standin import API_KEY, CODEX, SIGNIN, Gate, Reply, Status, tool_call
from tests.standin.endpoints.wham import Wham
from tests.support.pi import PiRun
from tests.support.waiting import wait_until

pytestmark = pytest.mark.e2e


def break_off_after_a_tool(standin, resets_in=7200):
    """Script a run whose tool call uses up the quota."""

    def call_tool(turn):
        standin.limits.use_up(resets_in)
        return Reply(tool_call("bash", {"command": "echo ran >> ran.txt"}))

    standin.reply(call_tool, "All done.")


def choose(pi, label):
    """Move to a line of the open dialog, and take it."""
    screen = pi.wait_for(re.compile(rf"(?m)^[ →]+{re.escape(label)}"))
    lines = screen.splitlines()
    selected = next(n for n, line in enumerate(lines) if line.lstrip().startswith("→"))
    wanted = next(n for n, line in enumerate(lines) if n >= selected and label in line)
    pi.press(*["Down"] * (wanted - selected), "Enter")


def start_run(world, **choices):
    pi = world.pi_terminal(**choices)
    pi.wait_for("% left")
    pi.submit("Run it")
    return pi


def waiting(world):
    return world.json("status")["waiting"]


def test_a_banked_reset_carries_the_run_on_where_it_broke_off(world, standin):
    wham = standin.state(Wham)
    first = wham.grant(5 * 86400)
    wham.grant()
    break_off_after_a_tool(standin)
    pi = start_run(world, transport="websocket")

    screen = pi.wait_for("Redeem a banked reset (you have 2)")
    assert re.search(r"The 5h limit is reached. It resets in [12]h \d+m", screen)
    assert "/bug" not in screen
    choose(pi, "Redeem a banked reset")
    choose(pi, "1. Full reset")
    choose(pi, "No")
    assert wham.spent == []
    choose(pi, "Redeem a banked reset")
    choose(pi, "1. Full reset")
    choose(pi, "Yes")
    pi.wait_for("All done.")

    assert wham.spent == [first]
    assert (world.project / "ran.txt").read_text() == "ran\n"
    _, refused, resumed = standin.turns
    assert resumed.full_input == refused.full_input
    assert world.json("status")["faults"] == {}


@pytest.mark.usefixtures("relayed")
def test_the_api_key_is_used_after_a_yes_and_the_way_back_is_offered(world, standin):
    world.settings(usage={"poll_seconds": 2})
    break_off_after_a_tool(standin)
    pi = start_run(world, transport="sse")
    choose(pi, "Go on with the API key (about $")
    pi.wait_for(re.compile(r"The cache is lost: the next turn sends about [\d,]+ tokens for \$"))
    assert len(standin.turns) == 2
    choose(pi, "Yes")
    pi.wait_for("All done.")
    assert standin.turns[-1].login == API_KEY
    assert (world.project / "ran.txt").read_text() == "ran\n"
    assert "defaultProvider" not in json.loads((world.agent_dir / "settings.json").read_text())

    world.pitap("restart")
    standin.limits.primary.used_percent = 0
    pi.wait_for("Go back to openai-codex/")
    choose(pi, "Yes")
    pi.wait_for("back on the subscription")
    standin.reply("Home again.")
    pi.submit("Once more")
    pi.wait_for("Home again.")
    assert standin.turns[-1].login == CODEX


def test_escape_ends_a_wait_and_a_redeem_elsewhere_closes_the_menu(world, standin):
    credit = standin.state(Wham).grant()
    break_off_after_a_tool(standin)
    pi = start_run(world)
    choose(pi, "Wait for the reset")
    pi.wait_for(re.compile(r"Going on in [12]h \d+m \(.+\) · Escape cancels"))
    assert len(waiting(world)) == 1
    pi.press("Escape")
    pi.wait_for("Escape cancels", gone=True)
    assert waiting(world) == []
    assert len(standin.turns) == 2

    pi.submit("Go on")
    pi.wait_for("Wait for the reset")
    world.pitap("resets", "redeem", credit, "--yes")
    assert "Wait for the reset" not in pi.wait_for("All done.")


def test_a_budget_stop_can_be_lifted_and_a_new_model_needs_a_yes(world, standin):
    standin.state(Wham).grant()
    world.settings(budget={"quota": {"stop": 70}})
    standin.reply("All done.")
    pi = start_run(world)
    pi.wait_for("Your budget is reached (65% of the 5h quota is left). It resets in")
    choose(pi, "Wait for the reset")
    pi.wait_for("Escape cancels")
    pi.press("C-p")
    pi.wait_for("Go on now with")
    choose(pi, "No")
    pi.wait_for("aborted")

    pi.submit("/openai-resets arm")
    pi.wait_for("Armed Full reset")
    pi.submit("Once more")
    choose(pi, "Lift the budget")
    pi.wait_for("Every session can then spend")
    assert standin.turns == []
    choose(pi, "Yes")
    pi.wait_for("All done.")


def test_three_unattended_runs_outlast_the_daemon_and_go_on_one_by_one(world, standin):
    world.settings(limit={"on_reached": "wait"})
    credit = standin.state(Wham).grant()
    standin.limits.use_up()
    command, _ = world.pi_command(transport="websocket")
    printing = world.spawn(*command, "-p", "One")
    streaming = world.spawn(*command, "--mode", "json", "Two")
    printing.stdin.close()
    streaming.stdin.close()
    remote = world.pi_session()
    remote.command("prompt", message="Three")
    wait_until(lambda: len(waiting(world)) == 3, "three waiting runs")
    world.daemon().kill()
    world.pitap("start")
    wait_until(lambda: len(waiting(world)) == 3, "three runs waiting again")
    assert len(standin.turns) == 3

    gates = [Gate() for _ in range(3)]
    standin.reply(*(Reply(gate, "Done.") for gate in gates))
    world.pitap("resets", "redeem", credit, "--yes")
    for released, gate in enumerate(gates, 1):
        gate.wait()
        assert len(waiting(world)) == 3 - released
        assert len(standin.turns) == 3 + released
        gate.release()

    assert printing.stdout.read() == "Done.\n"
    assert "The 5h limit is reached" in printing.stderr.read()
    assert printing.wait() == 0
    assert PiRun([json.loads(line) for line in streaming.stdout]).text == "Done."
    remote.wait_for("agent_settled")
    assert PiRun(remote.events).text == "Done."


def test_unattended_a_run_stops_or_waits_as_the_settings_say(world, standin):
    standin.limits.use_up()
    pi = world.pi_session(transport="sse")
    assert pi.prompt("By default it stops").stop_reason == "error"
    assert len(standin.turns) == 1

    world.pitap("config", "set", "limit.on_reached", "wait")
    pi.command("prompt", message="An abort ends the wait")
    wait_until(lambda: waiting(world), "a waiting run")
    pi.command("abort")
    assert len(standin.turns) == 2

    break_off_after_a_tool(standin, resets_in=3)
    standin.limits.primary.used_percent = 99
    assert pi.prompt("The reset comes in time").text == "All done."
    assert [turn.status for turn in standin.turns[2:]] == [200, 429, 200]
    assert (world.project / "ran.txt").read_text() == "ran\n"

    world.pitap("config", "set", "limit.longest_wait_hours", "0.0003")
    standin.limits.use_up()
    given_up = pi.prompt("The reset comes too late")
    assert given_up.stop_reason == "error"
    assert len(given_up.errors) == 2
    assert world.json("status")["faults"] == {}


def test_the_sign_ins_limit_and_a_budget_stop_are_waited_for(world, standin):
    world.settings(limit={"on_reached": "wait"})
    code = "subscription_sharing_usage_limit_exceeded"
    pi = world.pi_session(login=SIGNIN)
    standin.reply(Status.error(429, "Used up", code=code))
    assert pi.prompt("No reset is named").stop_reason == "error"
    resets_at = time.time() + 2
    standin.reply(Status.error(429, "Used up", code=code, resets_at=resets_at), "Back.")
    assert pi.prompt("A reset is named").text == "Back."
    assert time.time() >= resets_at

    world.pitap("budget", "set", "dollars", "--stop", "0")
    pi = world.pi_session(login=API_KEY)
    pi.command("prompt", message="Over budget")
    assert wait_until(lambda: waiting(world), "a waiting run")[0]["limit"] == "budget"
    assert len(standin.turns) == 3
    standin.reply("Lifted.")
    world.pitap("budget", "lift")
    pi.wait_for("agent_settled")
    assert PiRun(pi.events).text == "Lifted."
