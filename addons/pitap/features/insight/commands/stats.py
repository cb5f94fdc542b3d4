"""`pitap stats`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Unpack

import click

from pitap.cli.options import json_option
from pitap.features.insight.commands.filters import LIMIT, Filters, filter_options, select
from pitap.features.insight.groupings import BY_TIME, GROUPINGS, Grouping

if TYPE_CHECKING:
    import sqlite3

    from rich.console import RenderableType

    from pitap.features.insight.selection import Selection
    from pitap.features.quota.history import Series

_TABLE_ROWS = 20


class _Answer(NamedTuple):
    """A report in its three forms."""

    data: object
    sheet: tuple[Sequence[str], Sequence[Mapping[str, object]]]
    view: Callable[[], RenderableType]


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


@click.command("stats")
@click.option("--by", type=_choice(*GROUPINGS), help="Default: day.")
@filter_options("`reset` is the quota window's last. Default: 30 days, 8 weeks or 6 months.")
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
    type=LIMIT,
    metavar="N",
    help=f"List N groups; 0 is all. Default: all, but {_TABLE_ROWS} in a table that is not by time.",
)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    by: Grouping | None,
    window: str | None,
    account: str | None,
    compare: str | None,
    limit: int | None,
    as_json: bool,
    as_csv: bool,
    **filters: Unpack[Filters],
) -> None:
    """Turns, tokens, cost, speed and quota share, by group."""
    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")
    if compare and (by or limit is not None):
        raise click.UsageError("--compare has its own groups: leave out --by and --limit.")
    if limit is None and by and by not in BY_TIME and not (as_json or as_csv):
        limit = _TABLE_ROWS

    from pitap.features.insight import stats
    from pitap.features.insight.commands import direct
    from pitap.features.insight.spreadsheet import to_csv

    grouping = by or "day"
    running = direct.running_sessions()

    def read(db: sqlite3.Connection) -> _Answer:
        series = stats.choose_series(db, account, window)
        period = stats.choose_period(db, grouping, filters["since"], filters["until"], series)
        selection = select(db, filters, running, period)
        if compare:
            return _comparison(db, selection)
        return _groups(db, grouping, selection, series, limit or 0)

    answer = direct.read(read)
    if as_csv:
        sys.stdout.buffer.write(to_csv(*answer.sheet).encode())
    else:
        direct.show(answer.data, answer.view, as_json)


def _groups(
    db: sqlite3.Connection, by: Grouping, selection: Selection, series: Series | None, limit: int
) -> _Answer:
    from pitap.features.insight import reports, stats, stats_view

    report = stats.report(db, by, selection, series, limit)
    has_turns = reports.has_turns(db)
    return _Answer(stats.data(report), stats.sheet(report), lambda: stats_view.view(report, has_turns))


def _comparison(db: sqlite3.Connection, selection: Selection) -> _Answer:
    from pitap.features.insight import compare
    from pitap.store.paths import Paths
    from pitap.store.settings import SettingsStore

    rows = compare.comparisons(db, selection, SettingsStore(Paths.from_environment()).get())
    return _Answer(rows, compare.sheet(rows), lambda: compare.view(rows, selection.period))
