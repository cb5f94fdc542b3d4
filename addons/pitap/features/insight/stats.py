"""`pitap stats`: the ledger's turns by group, with each group's share of a quota window."""

import math
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import filesize
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.features.insight import labels, reports, shares, tally
from pitap.features.insight.reports import Grouping
from pitap.features.insight.tally import Tally
from pitap.features.quota import history
from pitap.features.quota.cycles import cycles_since, split_cycles
from pitap.features.quota.history import Series
from pitap.features.quota.model import window_label
from pitap.util import periods
from pitap.util.columns import Fitted
from pitap.util.errors import PitapError, UsageError
from pitap.util.periods import Period
from pitap.util.text import format_dollars, one_line

DEFAULT_DAYS = 30
_NAME_WIDTH = 21
_DISPENSABLE = (">Output", ">TTFT s", ">Tok/s", ">Input", ">Cached", ">Turns")


@dataclass
class Report:
    by: Grouping
    period: Period
    # Days in order; other groups with the dearest first.
    groups: dict[str | None, Tally]
    series: Series | None = None
    elsewhere: float | None = None


def choose_series(db: sqlite3.Connection, account: str | None, window: str | None) -> Series | None:
    """By default the longest window of the account that was read last."""
    known = history.series(db)
    accounts = list(dict.fromkeys(one.account for one in known))
    if account:
        if len(matches := [key for key in accounts if key.startswith(account.lower())]) != 1:
            choices = f"Choose from {', '.join(accounts)}." if accounts else "No quota was read yet."
            raise UsageError(f"{account[:40]!r} is not one account. {choices}")
        accounts = matches
    known = [one for one in known if one.account == accounts[0]]
    if window is None:
        return max(known, key=lambda one: one.seconds, default=None)
    by_label = {window_label(one.seconds): one for one in reversed(known)}
    if window.lower() not in by_label:
        choices = f"Choose from {', '.join(by_label)}." if by_label else "No quota was read yet."
        raise UsageError(f"There is no {window[:40]!r} quota window. {choices}")
    return by_label[window.lower()]


def choose_period(
    db: sqlite3.Connection, since: str | None, until: str | None, series: Series | None, now: float
) -> Period:
    end = periods.parse(until, now).until if until else math.inf
    if since is None:
        start = periods.day_of(min(now, end - 1), DEFAULT_DAYS - 1).since if end > 10**8 else 0
    elif since.strip().lower() == "reset":
        cycle = history.latest_cycle(db, series, now) if series else None
        if cycle is None:
            raise PitapError(
                "pitap has no recent quota reading to tell the reset by. Run `pitap usage` first."
            )
        start = min(cycle.reset_at, now) if cycle.reset_at and cycle.reset_at <= now else cycle.began
    else:
        start = periods.parse(since, now).since
    if start >= end:
        raise UsageError("--since has to be before --until.")
    return Period(start, end)


def report(db: sqlite3.Connection, by: Grouping, period: Period, series: Series | None) -> Report:
    result = Report(by, period, reports.tallies(db, by, period))
    if series:
        _add_shares(db, result, series)
    if by != "day":
        ranked = sorted(
            result.groups.items(), key=lambda item: (item[1].cost_usd or 0, item[1].turns), reverse=True
        )
        result.groups = dict(ranked)
    return result


def _add_shares(db: sqlite3.Connection, result: Report, series: Series) -> None:
    period = result.period
    # A short period is too little to learn the usual rate from, and its last turns show only later.
    recent = min(period.until, time.time()) - series.seconds
    around = Period(min(period.since, recent), period.until + series.seconds)
    points = history.points(db, series, Period(around.since - series.seconds, around.until))
    if not points or points[-1].at < period.since:
        return
    cycles = cycles_since(split_cycles(points, series.seconds), around.since)
    uses = reports.uses(
        db, series.account, result.by, period, Period(min(cycles[0].began, period.since), around.until)
    )
    estimate = shares.estimate(cycles, uses, period)
    result.series, result.elsewhere = series, round(estimate.elsewhere, 3)
    for key, group in result.groups.items():
        group.quota_percent = estimate.by_group.get(key)


def rows(db: sqlite3.Connection, result: Report, limit: int | None) -> list[dict[str, Any]]:
    """With a limit, the last days or the dearest groups."""
    keys = list(result.groups)
    if limit:
        keys = keys[-limit:] if result.by == "day" else keys[:limit]
    return [
        {result.by: key}
        | ({"project": reports.project_of(db, key) if key else None} if result.by == "session" else {})
        | result.groups[key].summary()
        for key in keys
    ]


def data(result: Report, listed: list[dict[str, Any]]) -> dict[str, Any]:
    period, series = result.period, result.series
    since, until = (
        periods.local(moment).isoformat(timespec="seconds") if 0 < moment < math.inf else None
        for moment in (period.since, period.until)
    )
    quota = series and {
        "account": series.account,
        "window": window_label(series.seconds),
        "window_seconds": series.seconds,
        "elsewhere_percent": result.elsewhere,
    }
    total = tally.total(result.groups.values()).summary()
    return {"by": result.by, "since": since, "until": until, "groups": listed, "total": total, "quota": quota}


def sheet(result: Report, listed: list[dict[str, Any]]) -> tuple[list[str], list[dict[str, Any]]]:
    """Columns and rows for CSV. There is no total, which a spreadsheet would count twice."""
    columns = [result.by, *(["project"] if result.by == "session" else []), *Tally().summary()]
    elsewhere = [{result.by: "(elsewhere)", "quota_percent": result.elsewhere}] if result.series else []
    return columns, listed + elsewhere


def view(result: Report, listed: list[dict[str, Any]], any_turns: bool) -> RenderableType:
    if not result.groups and not result.elsewhere:
        if any_turns:
            return f"No turns {result.period}. `pitap stats --since all` covers the whole ledger."
        return "No turns are recorded yet. Start pi with `pitap pi`, and its turns will show here."
    quota = [f">{window_label(result.series.seconds).capitalize()}"] if result.series else []
    headers = [">Turns", ">Input", ">Cached", ">Output", ">Cost", ">TTFT s", ">Tok/s", *quota]
    lines: list[list[Text]] = []

    def add(name: str, cells: list[str], style: str = "") -> None:
        label = Text(one_line(name), style)
        label.truncate(_NAME_WIDTH, overflow="ellipsis")
        lines.append([label, *(Text(cell, style) for cell in cells)])

    shown = {row[result.by] for row in listed}
    others = [group for key, group in result.groups.items() if key not in shown]
    for row in listed:
        add(_name(result.by, row), _cells(row))
    if others:
        add(f"({len(others):,} more)", _cells(tally.total(others).summary()), "dim")
    total = tally.total(result.groups.values()).summary()
    if result.groups:
        add("Total", _cells(total), "bold")
    if result.series:
        add("Elsewhere", [*[""] * (len(headers) - 1), _share(result.elsewhere)])
    listing = Fitted([result.by.title(), *headers], lines, _DISPENSABLE)
    return Group(listing, "", *(Text(note, "dim") for note in _notes(result, total, bool(others))))


def _name(by: Grouping, row: dict[str, Any]) -> str:
    if by == "session":
        return f"{labels.session(row['session'])} {labels.project_name(row['project'])}"
    return labels.project(row[by], Path.home(), _NAME_WIDTH) if by == "project" else row[by] or "(none)"


def _cells(row: dict[str, Any]) -> list[str]:
    def pair(figure: str, scale: int, digits: int) -> str:
        values = row[f"{figure}_median"], row[f"{figure}_p95"]
        return "?" if values[0] is None else "/".join(f"{value / scale:.{digits}f}" for value in values)

    cost = labels.cost(row["cost_usd"], bool(row["equivalent_usd"]), bool(row["estimated_usd"]))
    return [
        f"{row['turns']:,}",
        labels.compact(row["input_tokens"]),
        labels.percent(row["cache_hit_rate"]),
        labels.compact(row["output_tokens"]),
        f"{cost}+" if row["unpriced"] and row["cost_usd"] is not None else cost,
        pair("ttft_ms", 1000, 2),
        pair("tokens_per_second", 1, 0),
        _share(row["quota_percent"]),
    ]


def _share(points: float | None) -> str:
    return "-" if points is None else f"~{points:,.{1 if points < 99.95 else 0}f}%"


def _notes(result: Report, total: dict[str, Any], folded: bool) -> list[str]:
    notes = [f"Turns {result.period}. TTFT and speed are median/p95."]
    if folded:
        notes[0] += " `--limit 0` lists every group."
    if total["equivalent_usd"]:
        dollars = total["cost_usd"] - total["equivalent_usd"]
        billed = format_dollars(dollars) if dollars > 1e-5 else "nothing"
        billed += " with a known price" if total["unpriced"] else ""
        notes.append(f"≈ includes subscription use at API prices. Billed to API keys: {billed}.")
    if total["estimated_usd"]:
        estimated = format_dollars(total["estimated_usd"])
        notes.append(f"~$ includes an estimated {estimated} for turns that reported no usage.")
    if total["unpriced"]:
        notes.append(
            f"+ leaves out {total['unpriced']:,} with no known price; set one under [models] for later turns."
        )
    if (total["saved_bytes"] or 0) > 0:
        saved = filesize.decimal(total["saved_bytes"])
        notes.append(f"Uploaded {filesize.decimal(total['sent_bytes'])}, {saved} less than without pitap.")
    if result.series:
        label = window_label(result.series.seconds)
        notes.append(
            f"~ is an estimated share of one {label} Codex quota. Elsewhere did not pass through pitap."
        )
    return notes
