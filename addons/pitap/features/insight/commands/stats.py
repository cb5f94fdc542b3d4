import sys
from typing import TYPE_CHECKING, Any

import click

from pitap.cli.options import json_option

if TYPE_CHECKING:
    from pitap.features.insight.reports import Grouping

_TABLE_ROWS = 20


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


@click.command("stats")
@click.option("--by", type=_choice("day", "session", "project", "model", "tier"), help="Default: day.")
@click.option(
    "--since",
    metavar="TIME",
    help="7d, today, a date, a date and time, `reset` (the quota window's last) or `all`. Default: 30 days.",
)
@click.option("--until", metavar="TIME", help="As --since; a date includes that day.")
@click.option(
    "--window", metavar="NAME", help="The quota window to share out, such as 5h. Default: the longest."
)
@click.option(
    "--account", metavar="KEY", help="Whose quota, as in `pitap log --json`. Default: the last read."
)
@click.option(
    "--compare", type=_choice("tier"), help="Set each tier's speed against Standard's, like for like."
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"List N groups; 0 is all. Default: all, but {_TABLE_ROWS} in a table that is not by day.",
)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    by: Grouping | None,
    since: str | None,
    until: str | None,
    window: str | None,
    account: str | None,
    compare: str | None,
    limit: int | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Turns, tokens, cost, speed and quota share, by group."""
    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")
    if compare and (by or limit is not None):
        raise click.UsageError("--compare has its own groups: leave out --by and --limit.")
    if limit is None and by not in (None, "day") and not (as_json or as_csv):
        limit = _TABLE_ROWS

    # This runs here and not in the daemon: a large report would slow the streams it carries, and
    # days have to follow this terminal's time zone.
    import sqlite3
    import time

    from pitap.features.insight import reports, stats
    from pitap.features.insight.commands import direct
    from pitap.features.insight.spreadsheet import to_csv
    from pitap.util.periods import Period

    def read(db: sqlite3.Connection) -> Any:
        # One snapshot, while the daemon goes on writing.
        db.execute("BEGIN")
        series = stats.choose_series(db, account, window)
        period = stats.choose_period(db, since, until, series, time.time())
        if compare:
            from pitap.features.insight import compare as comparing
            from pitap.store.paths import Paths
            from pitap.store.settings import SettingsStore

            rows = comparing.comparisons(db, period, SettingsStore(Paths.from_environment()).get())
            return (
                rows
                if as_json
                else to_csv(comparing.COLUMNS, rows)
                if as_csv
                else comparing.view(rows, period)
            )
        report = stats.report(db, by or "day", period, series)
        rows = stats.rows(db, report, limit)
        if as_json or as_csv:
            return stats.data(report, rows) if as_json else to_csv(*stats.sheet(report, rows))
        return stats.view(report, rows, any_turns=reports.first_start(db, Period()) is not None)

    answer = direct.read(read)
    if as_csv:
        sys.stdout.buffer.write(answer.encode())
    else:
        direct.show(answer, lambda: answer, as_json)
