import time

import pytest

from pitap.app.hub import Hub
from pitap.daemon.jobs.pruning import prune
from pitap.store.paths import Paths
from pitap.store.tables import turns
from pitap.wire.turn import Turn

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("days_ago", "settings", "kept"),
    [
        ([800, 20, 0], "", 2),
        ([1110, 1100, 1095, 0], "", 4),
        ([1100, 10, 0], "", 2),
        ([20, 10, -1095], "", 3),
        ([800, 20, 0], "history.keep-days = 0", 3),
    ],
    ids=["usual", "the clock is ahead", "after a long break", "the clock is back", "a misspelled key"],
)
async def test_only_rows_that_are_surely_old_are_deleted(tmp_path, days_ago, settings, kept):
    paths = Paths(tmp_path, tmp_path)
    paths.settings.write_text(settings)
    async with Hub(paths) as hub:
        for age in days_ago:
            turn = Turn(time.time() - age * 86400)
            hub.ledger.write(lambda db, turn=turn: turns.insert(db, turn))
        await prune(hub)
        assert len(await hub.ledger.read(turns.select)) == kept
