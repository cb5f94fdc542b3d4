"""Puts a past into a world's ledger, for what cannot be waited for."""

from pitap.features.quota import tables
from pitap.features.quota.model import MAIN, Bucket, Reading, Window
from pitap.store.ledger import Ledger
from pitap.store.tables import turns
from pitap.wire.hosts import account_key
from tests.standin import logins

ACCOUNT = account_key(logins.ACCOUNT)


def edit(world, change):
    """Run `change(db)` in one transaction."""

    def run(db):
        with db:
            change(db)

    Ledger(world.pitap_home / "ledger.db", print).read_now(run)


def add_turns(world, added):
    edit(world, lambda db: [turns.insert(db, turn) for turn in added])


def add_readings(world, window_seconds, reset_at, readings):
    """`readings` are pairs of a time and the percentage used, for the world's Codex account."""
    rows = [tables.WindowRow(at, ACCOUNT, MAIN, window_seconds, used, reset_at) for at, used in readings]
    last = Bucket(MAIN, rows[-1].at, (Window(rows[-1].used_percent, window_seconds, reset_at),))
    edit(
        world,
        lambda db: (
            tables.insert(db, rows),
            tables.save_latest(db, ACCOUNT, last.at, Reading(buckets={MAIN: last})),
        ),
    )
