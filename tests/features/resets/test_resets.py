import asyncio
import contextlib
import hashlib
import itertools
import json
import shutil
import signal
import sys

import pytest

from pitap.app.action import Call
from pitap.app.hub import Hub
from pitap.features.resets import actions
from pitap.util.errors import PitapError
from tests.standin import Gate, Reset, Status, logins
from tests.standin.endpoints.wham import Wham
from tests.support import wait_until
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e

# Runs pitap, and kills it just before its nth operation on a file of the guard or of the attempts.
DIE_AT_STEP = """
import os, signal, sys
from pitap.cli.entry import run

left, started = int(sys.argv.pop(1)), False

def hook(event, arguments):
    global left, started
    path = str(arguments[0]) if event in ("open", "os.rename", "os.remove") else ""
    started = started or path.endswith(".json.lock")
    if started and ("/reset-redemptions" in path or "/pitap/resets" in path):
        # Reading changes nothing, so dying before it is the same as dying before the next step.
        if event == "os.rename" or path.endswith(".json.lock") or (event == "open" and os.path.isdir(path)):
            left -= 1
            if not left:
                os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(hook)
run()
"""


@pytest.fixture
def wham(standin):
    return standin.state(Wham)


def flat(text):
    return " ".join(text.split())


def redeem(world, credit, *more):
    return world.pitap("resets", "redeem", credit, "--yes", *more, check=False)


def test_the_listing_says_what_will_happen_and_when(world, standin, wham):
    later = wham.grant(expires_at="2031-02-01T10:00:00Z")
    sooner = wham.grant(expires_at="2031-01-31T10:00:00.123456Z", title=None)
    wham.listing = {"available_count": 5}
    page = flat(world.pitap("resets", env={"TZ": "JST-9"}).stdout)
    assert page.startswith("Reset credit (expires Fri 2031-01-31 19:00)")
    assert f"{sooner} decided Fri 2031-01-31 18:50; it would be skipped now, as the weekly" in page
    assert "counts 5 available, and lists only 2" in page
    assert "daemon is not running" in page
    world.settings(resets={"auto_redeem": "Always"})
    credits = world.json("resets")["credits"]
    assert [(credit["id"], credit["fate"]) for credit in credits] == [(sooner, "redeem"), (later, "redeem")]


def test_without_a_terminal_redeem_needs_an_id_and_yes(world, standin, wham):
    credit = wham.grant()
    for arguments in ([], ["--yes"], [credit], ["", "--yes"]):
        assert world.pitap("resets", "redeem", *arguments, input="y\n", check=False).returncode == 2
    assert "no single reset credit" in redeem(world, "RateLimitResetCredit_unknown").stderr
    assert not standin.seen("/consume")


def test_in_a_terminal_enter_spends_nothing_and_yes_spends_the_one_picked(world, standin, wham):
    later, _ = wham.grant(9 * 86400), wham.grant(86400)
    world.start()
    for answer, status, spent in (("", 1, []), ("y", 0, [later])):
        terminal = world.terminal(PITAP, "resets", "redeem", columns=200)
        terminal.wait_for("Which credit")
        terminal.submit("2")
        question = terminal.wait_for("[y/N]")
        assert all(said in question for said in ("weekly window would next reset", "5h 65% left"))
        terminal.submit(answer)
        assert (terminal.wait_for_exit(), wham.spent) == (status, spent)
    result = flat(terminal.screen())
    assert "Before 5h 65% left" in result
    assert "After 5h 100% left" in result


def test_quota_that_did_not_move_is_shown_as_it_is(world, wham):
    wham.moves_quota = False
    page = flat(redeem(world, wham.grant()).stdout)
    assert all(said in page for said in ("Before 5h 65% left", "After 5h 65% left", "has not moved"))


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ({"code": "nothing_to_reset"}, "nothing_to_reset"),
        ({"code": "no_credit", "windows_reset": None}, "no_credit"),
        ({"code": "something_new"}, "unknown"),
        ({"code": None}, "unknown"),
        ("<html>", "unknown"),
    ],
)
def test_a_success_status_alone_is_not_success(world, standin, wham, answer, outcome):
    standin.fail("/consume", Status(200, answer))
    result = redeem(world, wham.grant(), "--json")
    assert (result.returncode, json.loads(result.stdout)["outcome"]) == (1, outcome)
    assert len(standin.seen("/consume")) == 1


@pytest.mark.parametrize(("arrived", "outcome"), [(True, "already_redeemed"), (False, "reset")])
def test_a_lost_reply_is_settled_only_by_a_retry_with_the_same_key(world, standin, wham, arrived, outcome):
    credit, other = wham.grant(), wham.grant()
    world.start()
    standin.fail("/consume", Reset(), after=arrived)
    assert "Outcome unknown" in redeem(world, credit).stdout
    assert "tried once already" in redeem(world, credit).stderr
    assert "less than ten minutes ago" in redeem(world, other).stderr
    assert len(standin.seen("/consume")) == 1
    world.pitap("stop")
    assert world.json("resets", "retry")["outcome"] == outcome
    first, second = standin.seen("/consume")
    assert first.body == second.body
    assert wham.spent == [credit]
    assert "No attempt has an unknown outcome" in world.pitap("resets", "retry", check=False).stderr
    assert f"manual, retried 1x {outcome}" in flat(world.pitap("resets", "history").stdout)


def test_twenty_processes_send_one_request(world, standin, wham):
    credits = [wham.grant() for _ in range(4)]
    standin.fail("/rate-limit-reset-credits", gate := Gate(), times=20)
    processes = [world.spawn(PITAP, "resets", "redeem", credit, "--yes") for credit in credits * 5]
    wait_until(lambda: len(standin.seen("/rate-limit-reset-credits")) == 20, timeout=150)
    gate.release()
    assert sorted(process.wait(120) for process in processes) == [0] + [1] * 19
    assert len(standin.seen("/consume")) == 1


def try_everything_again(world, credit, other):
    """What a user might do after a crash."""

    async def attempts():
        async with Hub() as hub:
            for name, chosen in (
                ("redeem", credit),
                ("retry", credit),
                ("redeem", credit),
                ("redeem", other),
            ):
                with contextlib.suppress(PitapError):
                    await getattr(actions, name)(Call(hub, confirmed=True), credit=chosen)

    asyncio.run(attempts())


def test_a_kill_at_any_step_spends_that_one_credit_and_no_other(inside, standin, wham):
    wham.moves_quota = False
    for step in itertools.count(1):
        credit, other = wham.grant(), wham.grant()
        arguments = (step, "resets", "redeem", credit, "--yes")
        status = inside.run(sys.executable, "-c", DIE_AT_STEP, *arguments, check=False).returncode
        if status == 0:
            break
        assert status == -signal.SIGKILL
        try_everything_again(inside, credit, other)
        assert wham.spent == [credit], f"killed at step {step}"
        sent = {request.body["redeem_request_id"] for request in standin.seen("/consume")}
        assert len(sent) == step
        wham.spent.clear()
        shutil.rmtree(inside.agent_dir / "pi-better-openai")
    assert step > 10


@pytest.mark.parametrize("arrived", [False, True])
def test_a_kill_while_the_request_is_out_spends_one_credit(inside, standin, wham, arrived):
    credit, other = wham.grant(), wham.grant()
    wham.moves_quota = False
    standin.fail("/consume", gate := Gate(), after=arrived)
    process = inside.spawn(PITAP, "resets", "redeem", credit, "--yes")
    gate.wait()
    process.kill()
    process.wait()
    assert inside.json("resets", "history")[0]["outcome"] == "unknown"
    try_everything_again(inside, credit, other)
    assert wham.spent == [credit]


def test_the_daemon_redeems_an_expiring_credit_with_no_pi_open(world, standin, wham):
    standin.limits.secondary.used_percent = 80
    credit, _ = wham.grant(590), wham.grant()
    world.start()
    wait_until(lambda: [attempt for attempt in world.json("resets", "history") if attempt["after"]])
    (attempt,) = world.json("resets", "history")
    assert (attempt["trigger"], attempt["outcome"], wham.spent) == ("expiry", "reset", [credit])


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_an_armed_credit_is_spent_when_a_turn_hits_the_limit(world, standin, wham, transport):
    world.quiet()
    _, armed = wham.grant(86400), wham.grant()
    client = world.client()
    world.pitap("resets", "arm", armed)
    assert client.turn(transport).completed
    assert world.json("resets")["armed"] == armed
    standin.limits.primary.used_percent = 100
    error = Status.error(429, "Used up", standin.limits.codex_headers(), type="usage_limit_reached")
    standin.reply(error)
    client.turn(transport)
    wait_until(lambda: wham.spent)
    assert (wham.spent, world.json("resets")["armed"]) == ([armed], None)
    assert len(standin.turns) == 2


def test_a_foreign_lock_shows_in_the_list_and_in_doctor(world, wham):
    wham.grant(86400)
    world.settings(resets={"auto_redeem": "always"})
    name = hashlib.sha256(logins.ACCOUNT.encode()).hexdigest()
    lock = world.agent_dir / "pi-better-openai/reset-redemptions" / f"{name}.json.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    assert "auto-redeems" not in world.pitap("resets").stdout
    findings = json.loads(world.pitap("doctor", "--json", check=False).stdout)
    (found,) = [finding for finding in findings if finding["check"] == "resets"]
    assert found["state"] == "fail"
    assert f"delete {lock}" in found["detail"]
