"""Warnings before a loss, and the ways in which they reach the user."""

import json
import re
import sys
import time

import pytest

from pitap.app.hub import Hub
from pitap.features.alerts.quota import QuotaWarnings
from pitap.features.alerts.terminal import notification
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.service import Quota
from pitap.wire.hosts import account_key
from pitap.wire.turn import Exchange, Turn
from tests.standin import API_KEY, Reply, Usage
from tests.standin.endpoints.wham import Wham
from tests.standin.limits import Window
from tests.support.waiting import wait_until

APPEND = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"


@pytest.fixture
def alerts(world):
    """Sets an alert command, and gives the function that waits for so many of its inputs."""
    path = world.root / "$(alerts); x.jsonl"
    path.touch()
    world.settings(alerts={"command": [sys.executable, "-c", APPEND, str(path)], "notify": "terminal"})

    def received(count):
        wait_until(lambda: path.read_text().count("\n") >= count, lambda: f"{count} in {path.read_text()}")
        return [json.loads(line) for line in path.read_text().splitlines()]

    return received


def warnings_in(pi):
    return [event["message"] for event in pi.events if event.get("notifyType") == "warning"]


@pytest.mark.e2e
def test_each_warning_on_quota_is_given_once_even_by_a_new_daemon(world, standin, alerts):
    def turn_at(used_percent, transport="sse"):
        standin.limits.primary.used_percent = used_percent
        world.client().turn(transport)

    for used in (79, 80, 85):
        turn_at(used)
    alerts(1)
    world.pitap("restart")
    world.start()
    for used in (86, 96, 97):
        turn_at(used, "websocket")
    standin.limits.balance = "120"
    for used in (100, 100, 0, 81):
        turn_at(used)

    low, lower, credits, low_again = alerts(4)
    assert [each["details"]["left_percent"] for each in (low, lower, low_again)] == [20, 4, 19]
    assert low["text"].startswith("20% of the 5h quota is left, and it resets in ")
    assert credits["event"] == "credits_in_use"
    assert "purchased credits (120 left)" in credits["text"]
    assert world.json("status")["faults"] == {}


@pytest.mark.e2e
def test_pi_is_warned_of_an_expiring_reset_a_switch_and_repeated_misses(world, standin, alerts):
    standin.state(Wham).grant(5 * 3600)
    standin.state(Wham).grant(5 * 86400)
    extension = world.project / "clock.ts"
    extension.write_text(
        'export default (pi) => pi.on("before_provider_request", ({ payload }) =>'
        " ({ ...payload, instructions: `It is ${performance.now()}.` }));"
    )
    pi = world.pi_session("-e", extension)
    assert alerts(1)[0]["event"] == "reset_expiring"

    standin.responder = Reply("Done.", usage=Usage(input=200_000))
    for _ in range(5):
        pi.prompt("Next")
    misses = alerts(2)[1]
    assert (misses["details"]["cause"], misses["project"]) == ("instructions", str(world.project))

    pi.prompt("/fast")
    switch = alerts(3)[2]["text"]
    assert re.match(
        r"Switching to Fast loses the cache of 200,000 tokens: .* \$\d\.\d+, against \$0\.", switch
    )
    pi.prompt("/fast")
    other = pi.command("cycle_model")["model"]["id"]
    assert alerts(4)[3]["text"].startswith(f"Switching to {other} loses")
    wait_until(lambda: len(warnings_in(pi)) >= 4, lambda: f"four in {warnings_in(pi)}")
    assert warnings_in(pi) == [each["text"] for each in alerts(4)]


@pytest.mark.e2e
def test_a_project_cannot_set_a_command_and_a_failing_one_is_named(world):
    marker = world.root / "ran"
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text(f'[alerts]\ncommand = ["touch", "{marker}"]\n')
    world.settings(alerts={"notify": "off"})
    assert "alerts.command" in world.pitap("status").stdout
    assert world.json("alerts", "test") == {"notified": None, "ran_command": False}
    assert not marker.exists()

    world.settings(alerts={"command": ["false"]})
    assert "'false' exited with status 1" in world.pitap("alerts", "test", check=False).stderr


@pytest.mark.e2e
def test_the_footer_has_the_days_dollars_and_outlasts_another_extensions_footer(world, standin):
    extension = world.project / "own-footer.ts"
    extension.write_text(
        """export default (pi) => pi.registerCommand("take", { handler: (_, ctx) => ctx.ui.setFooter(
          (host, theme, data) => ({ invalidate() {},
            render: () => ["Theirs", ...data.getExtensionStatuses().values()] })) });"""
    )
    world.settings(footer={"mode": "full"}, budget={"dollars": {"stop": 25}})
    standin.reply(Reply("Done.", usage=Usage(input=100_000, output=200)))
    pi = world.pi_terminal("-e", extension, "--fast", login=API_KEY)
    pi.wait_for("» Fast · API $0.00 today (budget stops at $25.00)")
    pi.submit("/take")
    pi.wait_for("Theirs")
    pi.submit("hi")
    spent = re.search(r"API \$0\.[1-9]\d today", pi.wait_for(re.compile(r"Theirs\s+» Fast · API \$0\.[1-9]")))
    assert spent[0] in world.pitap("status", "--line").stdout
    assert world.json("alerts", "test")["notified"] == "pi's terminal"


@pytest.mark.e2e
def test_scripts_get_one_line_and_can_wait_for_the_quota(world, standin):
    assert world.pitap("status", "--line").stdout == "pitap off\n"
    standin.limits.use_up(resets_in=4)
    reset_at = standin.limits.primary.reset_at
    assert world.json("usage", "--wait")["check"]["passed"]
    assert time.time() >= reset_at

    world.pitap("tier", "fast")
    world.start()
    credit = standin.state(Wham).grant()
    standin.limits.use_up()
    script = world.spawn("pitap", "usage", "--wait", "--check", "50")
    assert "waiting, as the 5h limit is reached until" in script.stderr.readline()
    line = world.pitap("status", "--line").stdout
    assert re.fullmatch(r"Fast · 5h limit reached, resets in \dh \d+m · weekly 88% left\n", line)
    world.pitap("restart")
    world.pitap("resets", "redeem", credit, "--yes")
    assert script.wait(20) == 0

    world.pitap("config", "set", "limit.longest_wait_hours", "0.0001")
    standin.limits.use_up()
    assert world.pitap("usage", "--wait", check=False).returncode == 1
    assert standin.turns == []


@pytest.mark.anyio
async def test_a_pace_that_runs_out_early_is_warned_of_once(inside, standin, monkeypatch):
    standin.limits.primary = Window(0, 300, int(time.time()) + 5 * 3600)
    start = time.time()
    told = []
    async with Hub() as hub:
        hub.hooks.alert.connect(told.append)
        warnings = QuotaWarnings(hub)
        turn = Turn(start, login="codex", account=account_key("acct-invented"), outcome="completed")
        for step in range(1, 6):
            monkeypatch.setattr(time, "time", lambda step=step: start + 600 * step)
            standin.limits.primary.used_percent = 12 * step
            await hub.service(Quota).refresh(turn.account)
            await hub.service(Forecasts).of(turn.account, "codex", 18000)
            warnings.check_turn(Exchange(turn, None))
    (alert,) = told
    assert re.match(r"At this pace the 5h quota runs out at .+, 3h 3\dm before it resets", alert.text)


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, "\x1b]777;notify;pitap;a, ]0,b c\x1b\\\a"),
        ({"TERM": "xterm-kitty"}, "\x1b]99;;pitap: a; ]0;b c\x1b\\\a"),
        ({"LC_TERMINAL": "iTerm2", "TMUX": "1"}, "\x1bPtmux;\x1b\x1b]9;pitap: a; ]0;b c\x1b\x1b\\\x1b\\\a"),
    ],
)
def test_a_notifications_text_cannot_end_its_sequence(environment, expected):
    assert notification("a; \x1b]0;b\a\x9c\nc", environment) == expected
