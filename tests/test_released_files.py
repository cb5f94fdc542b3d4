"""The files in tests/released were written by commit 2658bae. They work unchanged, so never edit them."""

import json
import shlex
import shutil
import sqlite3
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

import pitap
from pitap.features.insight import tables
from pitap.features.quota import tables as quota
from pitap.features.resets.records import RecordFile
from pitap.settings.layers import entries
from pitap.store.ledger import Ledger
from pitap.store.paths import Paths
from pitap.store.settings import SettingsStore
from pitap.store.tables import turns
from pitap.wire.hosts import account_key
from tests.standin import logins
from tests.support.waiting import wait_until

pytestmark = pytest.mark.e2e

RELEASED = Path(__file__).with_name("released")
ACCOUNT = account_key(logins.ACCOUNT)


@pytest.fixture
def paths(world):
    paths = Paths(world.pitap_home, world.pitap_home)
    (paths.state / "resets").mkdir(parents=True)
    shutil.copy(RELEASED / "settings.toml", paths.settings)
    shutil.copy(RELEASED / "resets.json", paths.state / f"resets/{ACCOUNT}.json")
    with closing(sqlite3.connect(paths.ledger)) as db:
        db.executescript((RELEASED / "ledger.sql").read_text())
    return paths


def as_installed_here(name, world):
    """A released file's text, with this installation's folders in place of the sample ones."""
    text = (RELEASED / name).read_text().replace("/home/user/.pitap", str(world.pitap_home))
    text = text.replace("/opt/pitap", str(Path(pitap.__file__).parent))
    return text.replace("/opt/venv/bin/python", sys.executable)


def test_every_setting_is_still_taken(paths):
    layered = SettingsStore(paths).layered()
    assert layered.problems == []
    written = tomllib.loads(paths.settings.read_text())
    assert layered.settings.model_dump(exclude_unset=True) == written
    assert sum(entry.is_set for entry in entries(layered.settings)) > 80


def test_every_table_of_the_ledger_is_read(paths):
    reports = []
    read = Ledger(paths.ledger, reports.append).read_now
    first, second = read(turns.select)
    assert (first.tier_sent, first.cost_usd, second.cached_tokens) == ("priority", 0.25, 8000)
    assert read(lambda db: tables.context(db, second)).baseline == first
    assert [window.used_percent for window in read(quota.latest)[ACCOUNT].main.windows] == [42, 12]
    assert read(lambda db: db.execute("SELECT sum(used_percent) FROM quota").fetchone()[0]) == 54
    assert reports == []


def test_reset_records_keep_their_keys(paths):
    records = RecordFile(paths, ACCOUNT).read()
    spent, in_doubt = records.attempts
    assert (records.armed, spent.spent, spent.before[0].used_percent) == ("credit-armed", True, 42)
    assert (in_doubt.outcome, in_doubt.key) == ("unknown", "22222222-2222-4222-8222-222222222222")


def test_the_service_starts_a_daemon_that_carries_on(world, standin, paths):
    # A session's tier is kept for a month, so only its date is renewed.
    tiers = json.loads((RELEASED / "session-tiers.json").read_text())
    tiers["released-session"]["chosen_at"] = time.time()
    (paths.state / "session-tiers.json").write_text(json.dumps(tiers))
    unit = dict(line.partition("=")[::2] for line in as_installed_here("pitap.service", world).splitlines())
    world.spawn(*shlex.split(unit["ExecStart"]))
    wait_until(paths.daemon.exists, lambda: "the service's daemon")

    assert world.client(session="released-session").sse().completed
    stored = world.turns(4)
    assert [turn["outcome"] for turn in stored] == ["completed", "completed", "cut", "completed"]
    assert stored[-1]["tier_sent"] == "priority"


def test_the_installed_extension_still_wires_plain_pi(world):
    loader = world.agent_dir / "extensions/pitap.ts"
    loader.parent.mkdir()
    loader.write_text(as_installed_here("pitap.ts", world))
    world.pitap("tier", "fast")
    command, _ = world.pi_command(direct=True)
    world.run(*command, "--mode", "json", "hi")
    assert world.turns()[0]["tier_sent"] == "priority"
    assert "Removed" in world.pitap("uninstall").stdout
