"""`/openai-stats`."""

import sqlite3

from pitap.app.action import Call, Reply, action
from pitap.features.insight import reports, stats, stats_view
from pitap.features.insight.groupings import Grouping
from pitap.features.insight.selection import Selection

_ROWS = 14


@action
async def show(call: Call, *, by: Grouping = "day") -> Reply[object]:
    """Show the usual period's figures: its last days, or its dearest groups."""

    def read(db: sqlite3.Connection) -> Reply[object]:
        series = stats.choose_series(db, None, None)
        period = stats.choose_period(db, by, None, None, series)
        report = stats.report(db, by, Selection(period), series, _ROWS)
        has_turns = reports.has_turns(db)
        return Reply(stats.data(report), lambda: stats_view.view(report, has_turns))

    return await call.hub.ledger.read(read)
