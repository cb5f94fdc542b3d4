"""`pitap log`, and the filters that it shares with `stats`."""

import json
import time
from datetime import datetime

import pytest
from rich.cells import cell_len

from pitap.wire.turn import Turn
from tests.standin import Reply, Usage
from tests.support import ledger
from tests.support.world import PITAP

pytestmark = pytest.mark.e2e


def test_filters_choose_the_same_turns_in_log_and_stats(world):
    (world.project / ".git").mkdir()
    sunday = datetime.fromisoformat("2026-11-01T12:00Z").timestamp()
    own = {"session": "alice", "project": str(world.project / "src"), "client": "pi", "login": "codex"}
    other = {"session": "bob", "project": "/src/漢字\x1b[2J", "client": "codex", "login": "api_key"}
    ledger.add_turns(
        world,
        [
            Turn(sunday - 86400, model="gpt-6", outcome="completed", tier_sent="priority", **own),
            Turn(sunday, model="gpt-6-astra", outcome="cut", **own),
            Turn(sunday + 86400, model="gpt-6-astra", outcome="completed", **other),
        ],
    )
    for filters, ids in {
        "--project .": [1, 2],
        "--project PROJECT --failed": [2],
        "--session bo": [3],
        "--model gpt-6": [1],
        "--model astra --until 2026-11-01": [2],
    }.items():
        words = ["--since", "all", *filters.split()]
        assert [turn["id"] for turn in world.json("log", *words)] == ids
        assert world.json("stats", *words)["total"]["turns"] == len(ids)
    assert world.json("log", "--session", "nobody") == []
    for by, groups in {
        "week": {"2026-10-26": 2, "2026-11-02": 1},
        "month": {"2026-10": 1, "2026-11": 2},
        "login": {"codex": 2, "api_key": 1},
        "project": {str(world.project): 2, other["project"]: 1},
    }.items():
        report = world.json("stats", "--by", by, "--since", "all")
        assert {group[by]: group["turns"] for group in report["groups"]} == groups

    wide, narrow = (world.pitap("log", env={"COLUMNS": width}).stdout for width in (160, 60))
    assert {"alice", "project", "Fast", "Standard"} <= set(wide.split())
    assert "\x1b" not in wide
    assert len({cell_len(line.partition("gpt")[0]) for line in wide.splitlines()[1:]}) == 1
    assert max(map(cell_len, narrow.splitlines())) <= 60


def test_following_shows_each_new_turn_once_with_its_cache_miss(world, standin):
    client = world.client(session="abc")
    standin.reply(*[Reply("a", usage=Usage(input=9000))] * 2)
    client.sse()
    follower = world.spawn(PITAP, "log", "-f", "--json")
    assert json.loads(follower.stdout.readline())["id"] == 1
    client.sse(reasoning={"effort": "high"})
    second = json.loads(follower.stdout.readline())
    assert (second["id"], second["miss_cause"], second["miss_tokens"]) == (2, "effort", 9000)
    total = world.json("stats")["total"]
    assert (total["cache_misses"], total["wasted_usd"]) == (1, pytest.approx(9000 * (2 - 0.1) / 1e6))


def test_an_unpriced_tool_call_is_named_and_marks_no_total(world):
    usual = {"input_tokens": 10, "outcome": "completed", "cost_is_equivalent": True}
    now = time.time() - 5
    image = Turn(now, kind="openai_image", model="gpt-image-9", **usual)
    ledger.add_turns(
        world, [Turn(now, model="m", cost_usd=4.14, **usual), image, Turn(now, kind="handshake")]
    )
    table = world.pitap("stats", "--by", "model").stdout
    assert "1 call of gpt-image-9" in table
    assert "+" not in table
    assert "(none)" not in table
