"""The queries behind reports. SQLite does the work that is per turn; Python gets a row per group."""

import functools
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from operator import itemgetter
from typing import Literal, NamedTuple

import msgspec

from pitap.app.tiers.names import ALLOWANCE, tier_of
from pitap.features.insight.shares import OUTSIDE, Use
from pitap.features.insight.speedup import size_band
from pitap.features.insight.tally import Tally
from pitap.util import periods
from pitap.util.periods import Period

Grouping = Literal["day", "session", "project", "model", "tier"]

_DURING = "started_at >= :since AND started_at < :until"
# The tier that a turn was priced at, as `prices.billed_tier` has it.
_TIER = "iif(login = 'api_key' AND coalesce(tier_echoed, 'auto') != 'auto', tier_echoed, tier_sent)"
_TIMED = "kind = 'turn' AND outcome IN ('completed', 'incomplete')"
# The plus keeps SQLite on the index of times: that of sessions would walk the whole table.
_KEYS: dict[Grouping, str] = {
    "day": "NULL",
    "session": "+session",
    "project": "project",
    "model": "model",
    "tier": _TIER,
}
# In the order of Tally's fields. Whole numbers are much quicker to print and parse than fractions.
_TALLY = f"""
    sum(kind = 'turn'), sum(kind != 'turn'), sum(kind = 'turn' AND outcome IN ('failed', 'cut')),
    sum(input_tokens), sum(cached_tokens), sum(output_tokens),
    sum(cost_usd), sum(iif(cost_is_equivalent, cost_usd, NULL)), sum(iif(cost_is_estimate, cost_usd, NULL)),
    sum(cost_usd IS NULL AND input_tokens IS NOT NULL), sum(sent_bytes), sum(saved_bytes),
    group_concat(iif({_TIMED}, CAST(ttft_ms * 10 + 0.5 AS INTEGER), NULL)),
    group_concat(iif({_TIMED} AND NOT speed_is_estimate,
        CAST(tokens_per_second * 100 + 0.5 AS INTEGER), NULL))
"""
# What a turn takes from a subscription, up to a common factor. Its cost holds a paid tier's multiple in
# dollars, which differs from that in allowance. Without a price, tokens count at a typical model's rates.
_WEIGHT = f"""
    coalesce(
        cost_usd / coalesce(price_multiple, 1),
        (input_tokens - 0.9 * coalesce(cached_tokens, 0) + 5 * coalesce(output_tokens, 0)) * 2e-6,
        0
    ) * CASE tier_sent
        WHEN 'priority' THEN {ALLOWANCE["fast"]} WHEN 'ultrafast' THEN {ALLOWANCE["ultrafast"]} ELSE 1 END
"""


def _bounds(period: Period) -> dict[str, object]:
    return {"since": period.since, "until": period.until}


def _label(by: Grouping) -> Callable[[str | None], str | None]:
    if by != "tier":
        return lambda value: value
    return functools.cache(lambda value: tier_of(value) or value)


def _numbers(joined: str | None, scale: int) -> list[float]:
    return [number / scale for number in msgspec.json.decode(f"[{joined or ''}]")]


def first_start(db: sqlite3.Connection, period: Period) -> float | None:
    start: float | None = db.execute(
        f"SELECT min(started_at) FROM turns WHERE {_DURING}", _bounds(period)
    ).fetchone()[0]
    return start


def _days(db: sqlite3.Connection, period: Period) -> Iterator[tuple[str, Period]]:
    """The local days that have turns, each with its part of the period."""
    while (start := first_start(db, period)) is not None:
        day = periods.day_of(start)
        yield periods.local(start).date().isoformat(), day & period
        period = Period(max(day.until, start + 1e-3), period.until)


def tallies(db: sqlite3.Connection, by: Grouping, period: Period) -> dict[str | None, Tally]:
    groups: dict[str | None, Tally] = defaultdict(Tally)
    label = _label(by)
    query = f"SELECT {_KEYS[by]}, {_TALLY} FROM turns WHERE {_DURING} {'' if by == 'day' else 'GROUP BY 1'}"
    # A day at a time, so that SQLite sorts in memory.
    for day, part in _days(db, period):
        for key, *figures, ttfts, speeds in db.execute(query, _bounds(part)):
            tally = Tally(*figures)
            tally.ttfts_ms, tally.speeds = _numbers(ttfts, 10), _numbers(speeds, 100)
            groups[day if by == "day" else label(key)].add(tally)
    return dict(groups)


def project_of(db: sqlite3.Connection, session: str | None) -> str | None:
    row = db.execute(
        "SELECT project FROM turns WHERE session = ? ORDER BY id DESC LIMIT 1", (session,)
    ).fetchone()
    return row[0] if row else None


def uses(db: sqlite3.Connection, account: str, by: Grouping, period: Period, around: Period) -> list[Use]:
    """What an account's turns took from its allowance. Those of `around` outside `period` have no group."""
    # The millisecond puts a turn's end after its own reading, whatever the rounding.
    query = f"""
        SELECT started_at + coalesce(duration_ms + 1, 0) / 1000, {_WEIGHT}, {_KEYS[by]} FROM turns
        WHERE {_DURING} AND account = :account AND kind != 'openai_image'
    """
    cursor = db.cursor()
    cursor.row_factory = None
    parts: list[tuple[Hashable, Period]] = [
        (OUTSIDE, Period(around.since, period.since)),
        *_days(db, period),
        (OUTSIDE, Period(period.until, around.until)),
    ]
    found: list[Use] = []
    label = _label(by)
    for day, part in parts:
        rows = cursor.execute(query, _bounds(part) | {"account": account})
        if day is OUTSIDE or by == "day":
            found += [(ended, weight, day) for ended, weight, _ in rows]
        else:
            found += [(ended, weight, label(key)) for ended, weight, key in rows] if by == "tier" else rows
    found.sort(key=itemgetter(0))
    return found


class Setup(NamedTuple):
    """Tiers are compared within one of these, and reported for each."""

    model: str
    login: str
    transport: str


class Timings(NamedTuple):
    # Tokens per second, by effort and band of output size.
    speeds: dict[Hashable, list[float]]
    costs: list[float]


def timings(db: sqlite3.Connection, period: Period) -> dict[Setup, dict[str, Timings]]:
    """The completed turns of each setup, by tier."""
    query = f"""
        SELECT model, login, transport, {_TIER}, effort, output_tokens, tokens_per_second, cost_usd FROM turns
        WHERE {_DURING} AND kind = 'turn' AND outcome = 'completed' AND model IS NOT NULL
            AND output_tokens > 0 AND tokens_per_second > 0
    """
    found: dict[Setup, dict[str, Timings]] = defaultdict(dict)
    label = _label("tier")
    by_raw_key: dict[tuple[str, ...], Timings] = {}
    cursor = db.cursor()
    cursor.row_factory = None
    for row in cursor.execute(query, _bounds(period)):
        effort, output_tokens, speed, cost = row[4:]
        if (arm := by_raw_key.get(row[:4])) is None:
            arms, tier = found[Setup(*row[:3])], str(label(row[3]))
            arm = by_raw_key[row[:4]] = arms.setdefault(tier, Timings(defaultdict(list), []))
        arm.speeds[effort, size_band(output_tokens)].append(speed)
        if cost is not None:
            arm.costs.append(cost)
    return dict(found)
