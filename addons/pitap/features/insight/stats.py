"""`pitap stats`: the ledger's turns by group, with each group's share of a quota window."""

import math
import sqlite3
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from datetime import timedelta

from pitap.features.insight import reports, shares, tally
from pitap.features.insight.groupings import BY_TIME, Grouping
from pitap.features.insight.selection import Selection
from pitap.features.insight.shares import Shares
from pitap.features.insight.tally import Summary, Tally
from pitap.features.quota import history
from pitap.features.quota.cycles import cycles_since, split_cycles
from pitap.features.quota.history import Series
from pitap.features.quota.model import window_label
from pitap.store.tables import sessions
from pitap.util import periods
from pitap.util.errors import PitapError, UsageError
from pitap.util.periods import Period

# Without --since, a report starts with the day, week or month that holds the day this long ago.
_DAYS_BACK: dict[Grouping, int] = {"week": 49, "month": 153}
_USUAL_DAYS_BACK = 29
_EARLIEST_END = 10**8
# These follow the percentiles in CSV, so that the other columns keep their places in a spreadsheet.
_LAST_COLUMNS = {"name", *tally.SUMS[tally.SUMS.index("quota_percent") + 1 :]}


@dataclass
class Group:
    """One row of a report."""

    key: str | None
    figures: Summary
    # Of a session.
    name: str | None = None
    project: str | None = None


@dataclass
class Report:
    """Everything that `pitap stats` shows."""

    by: Grouping
    selection: Selection
    # Days in order; other groups with the dearest first.
    groups: list[Group]
    total: Summary
    # The groups beyond the limit, taken together.
    unlisted_groups: int
    unlisted: Summary
    # The quota that is shared out, if it has readings in the period.
    series: Series | None = None
    shares: Shares = field(default_factory=Shares)
    # Calls with no known price, by model.
    unpriced: Counter[str] = field(default_factory=Counter)


def choose_series(db: sqlite3.Connection, account: str | None, window: str | None) -> Series | None:
    """By default the longest window of the account that was read last."""
    known = history.series(db)
    accounts = list(dict.fromkeys(one.account for one in known))
    if account:
        matches = [key for key in accounts if key.startswith(account.lower())]
        if len(matches) != 1:
            raise UsageError(f"{account[:40]!r} is not one account. {_choices(accounts)}")
        accounts = matches
    known = [one for one in known if one.account == accounts[0]]
    if window is None:
        return max(known, key=lambda one: one.seconds, default=None)
    by_label = {window_label(one.seconds): one for one in reversed(known)}
    if window.lower() not in by_label:
        raise UsageError(f"There is no {window[:40]!r} quota window. {_choices(by_label)}")
    return by_label[window.lower()]


def _choices(names: Collection[str]) -> str:
    if not names:
        return "No quota was read yet."
    return f"Choose from {', '.join(names)}."


def choose_period(
    db: sqlite3.Connection, by: Grouping, since: str | None, until: str | None, series: Series | None
) -> Period:
    now = time.time()
    if since is None:
        end = periods.between(None, until, now).until
        return Period(_usual_start(by, min(now, end - 1)), end)
    if since.strip().lower() == "reset":
        since = periods.local(_last_reset(db, series, now)).isoformat()
    return periods.between(since, until, now)


def _usual_start(by: Grouping, end: float) -> float:
    if end < _EARLIEST_END:
        return 0
    last_day = periods.local(end).date()
    first_day = reports.first_day(by, last_day - timedelta(_DAYS_BACK.get(by, _USUAL_DAYS_BACK)))
    return periods.day_of(end, (last_day - first_day).days).since


def _last_reset(db: sqlite3.Connection, series: Series | None, now: float) -> float:
    cycle = history.latest_cycle(db, series, now) if series else None
    if cycle is None:
        raise PitapError("pitap has no recent quota reading to tell the reset by. Run `pitap usage` first.")
    if cycle.reset_at and cycle.reset_at <= now:
        return cycle.reset_at
    return cycle.began


def report(
    db: sqlite3.Connection, by: Grouping, selection: Selection, series: Series | None, limit: int
) -> Report:
    """The figures of the selected turns. With a limit, the last days or the dearest groups are listed."""
    tallies = reports.tallies(db, by, selection)
    estimate = quota_shares(db, by, selection, series) if series else None
    if estimate:
        for key, group in tallies.items():
            group.quota_percent = estimate.by_group.get(key)
    listed = _listed(by, tallies, limit)
    unlisted = [tallies[key] for key in tallies.keys() - set(listed)]
    result = Report(
        by,
        selection,
        groups=[_group(db, by, key, tallies[key]) for key in listed],
        total=tally.total(tallies.values()).summary(),
        unlisted_groups=len(unlisted),
        unlisted=tally.total(unlisted).summary(),
    )
    if estimate:
        result.series = series
        result.shares = estimate
    if result.total.unpriced:
        result.unpriced = reports.unpriced(db, selection)
    return result


def _listed(by: Grouping, tallies: dict[str | None, Tally], limit: int) -> list[str | None]:
    if by in BY_TIME:
        return sorted(tallies, key=str)[-limit:]
    dearest = sorted(tallies, key=lambda key: (tallies[key].cost_usd or 0, tallies[key].turns), reverse=True)
    return dearest[: limit or None]


def _group(db: sqlite3.Connection, by: Grouping, key: str | None, figures: Tally) -> Group:
    group = Group(key, figures.summary())
    if by == "session":
        group.name = sessions.particulars_of(db, key).name
        group.project = reports.project_of(db, key)
    return group


def quota_shares(db: sqlite3.Connection, by: Grouping, selection: Selection, series: Series) -> Shares | None:
    """Each group's share of a quota. None if no reading falls in the period."""
    period = selection.period
    # A short period is too little to learn the usual rate from, and its last turns show only later.
    recent = min(period.until, time.time()) - series.seconds
    around = Period(min(period.since, recent), period.until + series.seconds)
    points = history.points(db, series, Period(around.since - series.seconds, around.until))
    if not points or points[-1].at < period.since:
        return None
    cycles = cycles_since(split_cycles(points, series.seconds), around.since)
    weighed = Period(min(cycles[0].began, period.since), around.until)
    return shares.estimate(cycles, reports.uses(db, series.account, by, selection, weighed), period)


def data(result: Report) -> dict[str, object]:
    """What `--json` prints."""
    quota = None
    if result.series:
        quota = {
            "account": result.series.account,
            "window": window_label(result.series.seconds),
            "window_seconds": result.series.seconds,
            "elsewhere_percent": round(result.shares.elsewhere, 3),
            "unexplained_percent": round(result.shares.unexplained, 3),
        }
    return {
        "by": result.by,
        "since": _timestamp(result.selection.period.since),
        "until": _timestamp(result.selection.period.until),
        "groups": [_record(result.by, group) for group in result.groups],
        "total": result.total,
        "quota": quota,
        "unpriced_models": dict(result.unpriced),
    }


def sheet(result: Report) -> tuple[list[str], list[dict[str, object]]]:
    """Columns and rows for CSV. There is no total, which a spreadsheet would count twice."""
    columns = list(_record(result.by, Group(None, Summary())))
    columns.sort(key=lambda column: column in _LAST_COLUMNS)
    rows = [_record(result.by, group) for group in result.groups]
    if result.series and not result.selection.has_filters:
        rows.append({result.by: "(elsewhere)", "quota_percent": round(result.shares.elsewhere, 3)})
    return columns, rows


def _record(by: Grouping, group: Group) -> dict[str, object]:
    if by == "session":
        return {by: group.key, "project": group.project, **asdict(group.figures), "name": group.name}
    return {by: group.key, **asdict(group.figures)}


def _timestamp(moment: float) -> str | None:
    if 0 < moment < math.inf:
        return periods.local(moment).isoformat(timespec="seconds")
    return None
