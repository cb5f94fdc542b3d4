import csv
import io
import time
from datetime import datetime

import pytest
from rich.cells import cell_len

from pitap.wire.turn import Turn
from tests.standin import API_KEY, Pause, Reply, Usage, Window
from tests.support import ledger

pytestmark = pytest.mark.e2e


def by_name(report):
    return {group[report["by"]]: group for group in report["groups"]}


def test_an_empty_ledger_says_what_to_do(world):
    assert "pitap pi" in world.pitap("stats").stdout
    assert "pitap fast" in world.pitap("stats", "--compare", "tier").stdout
    assert world.json("stats")["groups"] == []
    assert len(world.pitap("stats", "--csv").stdout.splitlines()) == 1


def test_pi_shows_the_stats(world):
    pi = world.pi_terminal()
    pi.wait_for("gpt-6.2-sol")
    pi.submit("hi")
    world.turns(1)
    pi.submit("/openai-stats login")
    assert "Turns" in pi.wait_for("Login")
    pi.submit("/openai-stats colour")
    pi.wait_for("Usage: /openai-stats")
    assert len(world.turns(1)) == 1


def test_totals_count_every_cost_but_time_only_turns(world):
    now = time.time() - 5
    usual = {
        "model": "m",
        "outcome": "completed",
        "input_tokens": 1000,
        "cached_tokens": 750,
        "output_tokens": 10,
    }
    timed = [Turn(now, ttft_ms=n * 10, tokens_per_second=n, cost_usd=0.5, **usual) for n in range(101)]
    others = [
        Turn(
            now,
            kind="prewarm",
            ttft_ms=9e6,
            tokens_per_second=9e6,
            cost_usd=2,
            cost_is_equivalent=True,
            **usual,
        ),
        Turn(now, model="m", outcome="cut", ttft_ms=9e6, tokens_per_second=9e6, speed_is_estimate=True),
        Turn(now, **usual | {"model": "unpriced"}),
    ]
    ledger.add_turns(world, timed + others)
    groups = by_name(world.json("stats", "--by", "Model"))
    assert groups["m"].items() >= {
        "turns": 102, "other_calls": 1, "failed": 1, "input_tokens": 102_000, "cache_hit_rate": 0.75,
        "cost_usd": 52.5, "equivalent_usd": 2, "ttft_ms_median": 500, "ttft_ms_p95": 950,
        "tokens_per_second_median": 50, "tokens_per_second_p95": 95, "quota_percent": None,
    }.items()  # fmt: skip
    assert (groups["unpriced"]["cost_usd"], groups["unpriced"]["unpriced"]) == (None, 1)
    assert "≈$52.50+" in world.pitap("stats").stdout


def test_days_follow_the_terminal_across_a_clock_change(world):
    moments = [
        "24T23:59:59+02",
        "25T00:00:00+02",
        "25T02:30:00+02",
        "25T02:30:00+01",
        "25T23:59:59+01",
        "26T00:00:00+01",
    ]
    ledger.add_turns(world, [Turn(datetime.fromisoformat(f"2026-10-{one}").timestamp()) for one in moments])
    world.start()

    def days(*period):
        report = world.json("stats", *period, env={"TZ": "Europe/Berlin"})
        return {day[-2:]: group["turns"] for day, group in by_name(report).items()}

    assert days("--since", "all") == {"24": 1, "25": 4, "26": 1}
    assert days("--since", "2026-10-25", "--until", "2026-10-25") == {"25": 4}
    assert days("--until", "2026-10-25 02:00") == {"24": 1, "25": 1}


def test_foreign_names_stay_text_and_the_table_fits(world):
    names = ['=HYPERLINK("x")', "/a/\x1b]0;title\x07[red]b\nc", "/" + "漢字" * 40]
    large = {"input_tokens": 10**13, "cached_tokens": 10**12, "output_tokens": 10**11, "cost_usd": 123456.7}
    slow = {"outcome": "completed", "ttft_ms": 120_000, "tokens_per_second": 1500}
    now = time.time()
    ledger.add_turns(
        world, [Turn(now - 9, session=name, project=name, model=name, **large, **slow) for name in names]
    )
    ledger.add_readings(world, 604800, now + 9000, [(now - 20, 1), (now - 1, 50)])
    for by in ("project", "session", "model"):
        text = world.pitap("stats", "--by", by, env={"COLUMNS": 200}).stdout
        assert max(map(cell_len, text.splitlines())) <= 120
        assert "\x1b" not in text
    rows = list(csv.DictReader(io.StringIO(world.pitap("stats", "--by", "project", "--csv").stdout)))
    assert {row["project"] for row in rows} == {
        f"'{names[0]}",
        "/a/]0;title[red]b\nc",
        names[2],
        "(elsewhere)",
    }


def test_a_narrow_terminal_loses_columns_and_no_digits(world):
    figures = {"input_tokens": 120_000, "output_tokens": 800, "cost_usd": 12.34, "ttft_ms": 450}
    ledger.add_turns(world, [Turn(time.time() - 5, model="gpt-6.1-sol", outcome="completed", **figures)])
    wide, narrow = (
        world.pitap("stats", "--by", "model", env={"COLUMNS": width}).stdout.splitlines()[1].split()
        for width in (100, 45)
    )
    assert {"gpt-6.1-sol", "120k", "$12.34"} <= set(narrow) < set(wide)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since", "soon"], "is not a time"),
        (["--since", "today", "--until", "yesterday"], "before --until"),
        (["--window", "5h"], "No quota was read yet"),
        (["--csv", "--json"], "not both"),
    ],
)
def test_wrong_usage_names_its_cause(world, arguments, cause):
    result = world.pitap("stats", *arguments, check=False)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize("transport", ["sse", "websocket"])
def test_a_known_split_of_quota_is_recovered(world, standin, transport):
    five_hours, weekly = standin.limits.primary, standin.limits.secondary
    standin.limits.secondary = weekly = Window(0, weekly.minutes, weekly.reset_at)
    standin.limits.primary = five_hours = Window(0, five_hours.minutes, five_hours.reset_at)
    alice, bob, api = (
        world.client(session="alice"),
        world.client(session="bob"),
        world.client(API_KEY, session="api"),
    )
    used = 0

    def spend(points):
        nonlocal used
        used += points
        weekly.used_percent, five_hours.used_percent = int(used), int(2 * used)

    def work(client, points, **fields):
        """As at OpenAI, a turn's reading does not yet hold that turn's own use."""
        standin.reply(Reply("ok", usage=Usage(input=round(points * 100_000), output=0)))
        assert client.turn(transport, **fields).completed
        spend(points * (2.5 if fields else 1))

    for number in range(10):
        work(alice, 1.5)
        work(bob, 0.2, service_tier="priority")
        api.sse()
        if number == 5:
            spend(12)
    work(alice, 0)
    world.turns(31)

    report = world.json("stats", "--by", "session")
    shares = {name: group["quota_percent"] for name, group in by_name(report).items()}
    assert shares.pop("api") is None
    assert shares | {"elsewhere": report["quota"]["elsewhere_percent"]} == pytest.approx(
        {"alice": 15, "bob": 5, "elsewhere": 12}, abs=1.5
    )
    short = world.json("stats", "--by", "tier", "--window", "5h", "--since", "reset")
    assert by_name(short)["fast"]["quota_percent"] == pytest.approx(10, abs=1.5)
    assert short["total"]["quota_percent"] + short["quota"]["elsewhere_percent"] == pytest.approx(
        64, abs=0.01
    )
    table = world.pitap("stats").stdout
    assert "Unexplained" in table
    assert "Elsewhere" not in table
    only_bob = world.json("stats", "--session", "bob")
    assert only_bob["total"]["quota_percent"] == pytest.approx(shares["bob"], abs=0.01)


def test_a_planted_gain_and_a_null_one(world, standin):
    gains = {"gpt-6.1-sol": 1.5, "gpt-6-astra": 1.0}

    def answer(turn):
        gain = gains.get(turn.body["model"], 1.5) if "service_tier" in turn.body else 1
        # Long beside anything that a busy machine adds. All turns run at once.
        return Reply(Pause(4.5 / gain), "ok", usage=Usage(input=1000, output=300))

    standin.responder = answer
    tiers = [{}, {"service_tier": "priority"}]
    requests = [{"model": model} | tier for model in [*gains] * 12 + ["gpt-6-luna"] * 3 for tier in tiers]
    client = world.client()
    sockets = [client.websocket() for _ in requests]
    for socket, fields in zip(sockets, requests, strict=True):
        socket.send(**fields)
    assert all(socket.answer().completed for socket in sockets)
    world.pitap("log")
    sent = len(standin.requests)

    rows = {row["model"]: row for row in world.json("stats", "--compare", "tier")}
    verdicts = {model: row["verdict"] for model, row in rows.items()}
    assert verdicts == {
        "gpt-6.1-sol": "faster",
        "gpt-6-astra": "no measurable gain",
        "gpt-6-luna": "too few turns",
    }
    gain = rows["gpt-6.1-sol"]
    assert gain["low"] <= gain["ratio"] <= gain["high"]
    assert gain["ratio"] == pytest.approx(1.5, abs=0.2)
    assert (gain["turns"], gain["standard_turns"], gain["allowance_multiple"]) == (12, 12, 2.5)
    assert gain["extra_cost_usd"] == pytest.approx(12 * (1000 * 2 + 300 * 10) / 1e6)
    assert "95% interval" in world.pitap("stats", "--compare", "tier").stdout
    assert len(standin.requests) == sent
