import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.standin import CODEX, Reply, StandIn, Usage
from tests.support import session_files as files
from tests.support.client import MODEL
from tests.support.isolated import ENTER, run_module_isolated
from tests.support.world import World

pytestmark = pytest.mark.e2e

PRIVATE = "the-text-of-a-prompt"


def test_files_are_imported_once_and_kept_from_the_budget(world):
    at = time.time() - 600
    assert "pitap history import" in world.pitap("stats").stdout
    work = [
        files.pi_message(at + 1, "user", PRIVATE),
        files.pi_answer(at + 2, 1_000_000, provider="openai", text=PRIVATE),
        files.pi_answer(at + 3, provider="anthropic", model="claude-opus-5"),
    ]
    first = files.write(files.pi_path(world.agent_dir, "first", at), [files.pi_header("first", at), *work])
    named = {"type": "session_info", "name": "Second try"}
    fork = [files.pi_header("fork", at + 9, parentSession=str(first)), *work, named, files.pi_answer(at + 10)]
    files.write(files.pi_path(world.agent_dir, "fork", at + 9), fork)
    meta = files.codex_line(at, "session_meta", id="codex")
    turns = [(5000, 0, 10), (6000, 4000, 10)]
    files.write(world.codex_home / "archived_sessions/rollout-1.jsonl", [meta, *files.codex_work(at, turns)])
    copy = files.codex_line(at + 50, "session_meta", id="copy", forked_from_id="codex")
    copied = [copy, meta, *files.codex_work(at + 50, [*turns, (7000, 0, 10)])]
    files.write(world.codex_home / "sessions/2027/rollout-2.jsonl", copied)
    (first.parent / "notes.jsonl").write_text("Not JSON\n")

    outcome = world.json("history", "import")
    assert (outcome["imported"], outcome["copies"], outcome["other_providers"]) == (6, 4, 1)
    assert [Path(each["path"]).name for each in outcome["unreadable"]] == ["notes.jsonl"]
    added = files.as_lines([files.pi_answer(at + 20)])
    with first.open("a") as file:
        file.write(added)
    again = world.json("history", "import")
    assert (again["imported"], again["files_read"], again["bytes_read"]) == (1, 1, len(added))
    assert "notes.jsonl: it is not a session" in world.pitap("history", "import").stdout

    listed = {each["id"]: each for each in world.json("sessions")}
    assert {name: each["turns"] for name, each in listed.items()} == {
        "first": 3,
        "fork": 1,
        "codex": 2,
        "copy": 1,
    }
    assert (listed["fork"]["name"], listed["fork"]["forked_from"]) == ("Second try", "first")
    assert listed["copy"]["cost_usd"] == pytest.approx((7000 * 2 + 10 * 10) / 1e6)
    assert "anthropic/claude-opus-5" in world.pitap("log").stdout
    assert "7 turns, 1 of them with other providers" in world.pitap("stats").stdout
    assert not [
        path
        for path in world.pitap_home.iterdir()
        if path.is_file() and PRIVATE.encode() in path.read_bytes()
    ]
    world.pitap("budget", "set", "dollars", "--stop", "1")
    assert world.client("api_key").sse().completed


def test_the_real_pis_turns_that_pitap_saw_count_once(world, standin):
    standin.reply(*(Reply("ok", usage=Usage(input=size)) for size in (1000, 2000, 3000)))
    world.pi("Without pitap", direct=True)
    world.pi("--continue", "With pitap")
    source = world.turns(1)[-1]["session"]
    world.pi("--fork", source[:13], "In a fork")
    world.turns(2)
    outcome = world.json("history", "import")
    assert (outcome["imported"], outcome["seen_by_pitap"], outcome["copies"]) == (1, 2, 2)
    logged = [
        (turn["input_tokens"], turn["imported"]) for turn in world.json("log") if turn["kind"] == "turn"
    ]
    assert logged == [(1000, True), (2000, False), (3000, False)]


def test_the_real_codex_clis_turns_that_pitap_saw_count_once():
    with_ledger, without = run_module_isolated("tests.features.history.test_import")
    assert (with_ledger["imported"], with_ledger["seen_by_pitap"], with_ledger["unreadable"]) == (0, 2, [])
    assert [(turn["input_tokens"], turn["login"], turn["model"]) for turn in without] == [
        (100, CODEX, MODEL)
    ] * 2


def _run_codex_cli():
    with StandIn() as standin, tempfile.TemporaryDirectory() as folder, World(Path(folder), standin) as world:
        world.codex_login()
        for words in (["Hello"], ["resume", "--last", "Again"]):
            world.pitap("run", "--", "codex", "exec", "--skip-git-repo-check", "--model", MODEL, *words)
        world.turns(2)
        elsewhere = {"PITAP_HOME": world.root / "another"}
        world.pitap("history", "import", env=elsewhere)
        return world.json("history", "import"), world.json("log", env=elsewhere)


def test_the_totals_are_those_of_ccusage(world):
    if sys.platform != "linux" or subprocess.run([*ENTER, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace")
    rng = random.Random(0)
    work = []
    for number in range(9):
        at = time.time() - (10 - number) * 86400
        # Every third session is a fork of the one before.
        work = [*(work if number % 3 == 2 else []), *files.pi_work(rng, at, 40, "line\n" * 50)]
        files.write(
            files.pi_path(world.agent_dir, f"s{number}", at), [files.pi_header(f"s{number}", at), *work]
        )
    assert world.json("history", "import")["imported"] == 360
    files.assert_same_totals(world.json("stats")["total"], files.ccusage_totals(world))


if __name__ == "__main__":
    print(json.dumps(_run_codex_cli()))
