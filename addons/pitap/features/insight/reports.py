"""The queries behind reports. SQLite does the work that is per turn; Python gets a row per group."""

import functools
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from datetime import date, timedelta
from operator import itemgetter
from typing import NamedTuple

import msgspec

from pitap.app.tiers.names import ALLOWANCE, tier_of
from pitap.features.insight.groupings import BY_TIME, Grouping
from pitap.features.insight.selection import FAILED, Selection, bounds, repository
from pitap.features.insight.shares import OUTSIDE, Use
from pitap.features.insight.speedup import size_band
from pitap.features.insight.tally import SUMS, Tally
from pitap.store.tables.imported import OWN, SOURCES
from pitap.util import periods
from pitap.util.periods import Period

_DURING = "started_at >= :since AND started_at < :until"
# The tier that a turn was priced at, as `prices.billed_tier` has it.
_TIER = "iif(login = 'api_key' AND coalesce(tier_echoed, 'auto') != 'auto', tier_echoed, tier_sent)"
_TIMED = "kind = 'turn' AND outcome IN ('completed', 'incomplete')"
_UNPRICED = "cost_usd IS NULL AND input_tokens IS NOT NULL"
# The plus keeps SQLite on the index of times: that of sessions would walk the whole table.
_KEYS: dict[Grouping, str] = {
    "day": "NULL",
    "week": "NULL",
    "month": "NULL",
    "session": "+session",
    "project": "project",
    "model": "model",
    "tier": f"iif(imported AND tier_sent IS NULL, 'unknown', {_TIER})",
    "client": "client",
    "login": "coalesce(login, provider)",
}
_SUMS = {
    "turns": "sum(kind = 'turn')",
    "other_calls": "sum(kind != 'turn')",
    "failed": f"count(*) FILTER (WHERE kind = 'turn' AND {FAILED})",
    "input_tokens": "sum(input_tokens)",
    "cached_tokens": "sum(cached_tokens)",
    "output_tokens": "sum(output_tokens)",
    "cost_usd": "sum(cost_usd)",
    "equivalent_usd": "sum(cost_usd) FILTER (WHERE cost_is_equivalent)",
    "estimated_usd": "sum(cost_usd) FILTER (WHERE cost_is_estimate)",
    "unpriced": f"count(*) FILTER (WHERE {_UNPRICED})",
    "sent_bytes": "sum(sent_bytes)",
    "saved_bytes": "sum(saved_bytes)",
    "quota_percent": "NULL",
    "unpriced_turns": f"count(*) FILTER (WHERE {_UNPRICED} AND (kind = 'turn' OR NOT cost_is_equivalent))",
    "billed_usd": "sum(cost_usd) FILTER (WHERE NOT cost_is_equivalent AND NOT imported)",
    "cache_misses": "count(miss_tokens)",
    "wasted_tokens": "sum(miss_tokens)",
    "wasted_usd": "sum(miss_usd)",
    "imported_turns": "count(*) FILTER (WHERE imported AND kind = 'turn')",
    "other_provider_turns": "count(*) FILTER (WHERE provider NOT GLOB 'openai*' AND kind = 'turn')",
}
# Whole numbers are much quicker to print and parse than fractions.
_TALLY = f"""
    {", ".join(_SUMS[name] for name in SUMS)},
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


def first_day(by: Grouping, day: date) -> date:
    """The first day of the week or the month that holds a day. A week starts on Monday."""
    if by == "week":
        return day - timedelta(day.weekday())
    if by == "month":
        return day.replace(day=1)
    return day


@functools.lru_cache(4096)
def _group(by: Grouping, day: date, value: str | None) -> str | None:
    """The group of a turn of this day that has this value for the grouping's key."""
    if by == "month":
        return f"{day:%Y-%m}"
    if by in BY_TIME:
        return first_day(by, day).isoformat()
    if by == "tier":
        return tier_of(value) or value
    if by == "project" and value:
        return repository(value)
    return value


def _numbers(joined: str | None, scale: int) -> list[float]:
    return [number / scale for number in msgspec.json.decode(f"[{joined or ''}]")]


def has_turns(db: sqlite3.Connection) -> bool:
    return any(db.execute(f"SELECT 1 FROM {source} LIMIT 1").fetchone() for source in SOURCES)


def _days(db: sqlite3.Connection, source: str, period: Period) -> Iterator[tuple[date, Period]]:
    """The local days that have turns, each with its part of the period."""
    query = f"SELECT started_at FROM {source} WHERE {_DURING} ORDER BY started_at LIMIT 1"
    while first := db.execute(query, bounds(period)).fetchone():
        day = periods.day_of(first[0])
        yield periods.local(first[0]).date(), day & period
        period = Period(max(day.until, first[0] + 1e-3), period.until)


def tallies(db: sqlite3.Connection, by: Grouping, selection: Selection) -> dict[str | None, Tally]:
    groups: dict[str | None, Tally] = defaultdict(Tally)
    filters = selection.filters(db)
    grouping = "HAVING count(*)" if by in BY_TIME else "GROUP BY 1"
    for source in SOURCES:
        query = f"SELECT {_KEYS[by]}, {_TALLY} FROM {source} WHERE {_DURING} AND {filters} {grouping}"
        # A day at a time, so that SQLite sorts in memory.
        for day, part in _days(db, source, selection.period):
            for value, *sums, ttfts, speeds in db.execute(query, selection.parameters | bounds(part)):
                tally = Tally(*sums)
                tally.ttfts_ms = _numbers(ttfts, 10)
                tally.speeds = _numbers(speeds, 100)
                groups[_group(by, day, value)].add(tally)
    return dict(groups)


def unpriced(db: sqlite3.Connection, selection: Selection) -> Counter[str]:
    """How many calls of each model have no known price."""
    counts = Counter[str]()
    condition = f"{_UNPRICED} AND {selection.condition(db)}"
    for source in SOURCES:
        query = f"SELECT coalesce(model, kind), count(*) FROM {source} WHERE {condition} GROUP BY 1"
        counts.update(dict(db.execute(query, selection.parameters)))
    return counts


def project_of(db: sqlite3.Connection, session: str | None) -> str | None:
    for source in SOURCES:
        query = f"SELECT project FROM {source} WHERE session = ? AND project IS NOT NULL LIMIT 1"
        row = db.execute(query, (session,)).fetchone()
        if row:
            return repository(row[0])
    return None


def uses(
    db: sqlite3.Connection, account: str, by: Grouping, selection: Selection, around: Period
) -> list[Use]:
    """What an account's turns took from its allowance. Those of `around` that are not selected have no group.

    Imported turns are not among them: their account is unknown, and no reading came with them.
    """
    # The millisecond puts a turn's end after its own reading, whatever the rounding.
    query = f"""
        SELECT started_at + coalesce(duration_ms + 1, 0) / 1000, {_WEIGHT}, {_KEYS[by]},
            {selection.filters(db)}
        FROM {OWN} WHERE {_DURING} AND account = :account AND kind != 'openai_image'
    """
    cursor = db.cursor()
    cursor.row_factory = None

    def rows(part: Period) -> sqlite3.Cursor:
        return cursor.execute(query, selection.parameters | bounds(part) | {"account": account})

    period = selection.period
    found: list[Use] = []
    for part in (Period(around.since, period.since), Period(period.until, around.until)):
        found += [(ended, weight, OUTSIDE) for ended, weight, _, _ in rows(part)]
    for day, part in _days(db, OWN, period):
        found += [
            (ended, weight, _group(by, day, value) if is_selected else OUTSIDE)
            for ended, weight, value, is_selected in rows(part)
        ]
    found.sort(key=itemgetter(0))
    return found


class Setup(NamedTuple):
    """Tiers are compared within one of these, and reported for each."""

    model: str
    login: str
    transport: str


class Timings(NamedTuple):
    """The completed turns of one setup at one tier."""

    # Tokens per second, by effort and band of output size.
    speeds: dict[Hashable, list[float]]
    costs: list[float]


def timings(db: sqlite3.Connection, selection: Selection) -> dict[Setup, dict[str, Timings]]:
    """The completed turns of each setup, by tier."""
    query = f"""
        SELECT model, login, transport, {_TIER}, effort, output_tokens, tokens_per_second, cost_usd FROM turns
        WHERE {selection.condition(db)} AND kind = 'turn' AND outcome = 'completed' AND model IS NOT NULL
            AND output_tokens > 0 AND tokens_per_second > 0
    """
    found: dict[Setup, dict[str, Timings]] = defaultdict(dict)

    @functools.cache
    def arm_of(model: str, login: str, transport: str, tier: str | None) -> Timings:
        arms = found[Setup(model, login, transport)]
        return arms.setdefault(str(tier_of(tier) or tier), Timings(defaultdict(list), []))

    cursor = db.cursor()
    cursor.row_factory = None
    for *key, effort, output_tokens, speed, cost in cursor.execute(query, selection.parameters):
        arm = arm_of(*key)
        arm.speeds[effort, size_band(output_tokens)].append(speed)
        if cost is not None:
            arm.costs.append(cost)
    return dict(found)
