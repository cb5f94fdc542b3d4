"""Reads turns for `pitap log --by prompt`: one row for all the turns that a prompt led to."""

import heapq
import sqlite3
from collections.abc import Iterator

import msgspec

from pitap.features.insight.selection import FAILED, Selection
from pitap.store.tables.imported import SOURCES

# A prewarm comes before its prompt, by no more than this.
_LEAD_SECONDS = 3600
# A turn with no note of its prompt stands alone.
_PROMPT = "coalesce(prompt_at, started_at)"


class Prompt(msgspec.Struct):
    """The totals of one prompt. None means unknown."""

    started_at: float
    # From the start of its first turn to the end of its last.
    seconds: float
    session: str | None
    project: str | None
    # Several are joined by commas.
    model: str | None
    first_turn: int | None
    last_turn: int | None
    turns: int
    failed: int
    compactions: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cost_is_equivalent: bool
    cost_is_estimate: bool
    cache_misses: int
    wasted_usd: float | None
    imported: bool


_FIGURES = f"""
    prompt AS started_at, round(max(started_at + coalesce(duration_ms, 0) / 1000) - prompt, 3) AS seconds,
    session, max(project) AS project,
    coalesce(group_concat(DISTINCT model) FILTER (WHERE kind = 'turn'), max(model)) AS model,
    min(id) AS first_turn, max(id) AS last_turn, sum(kind = 'turn') AS turns,
    count(*) FILTER (WHERE kind = 'turn' AND {FAILED}) AS failed, sum(is_compaction) AS compactions,
    sum(input_tokens) AS input_tokens, sum(cached_tokens) AS cached_tokens,
    sum(output_tokens) AS output_tokens, round(sum(cost_usd), 10) AS cost_usd,
    max(cost_is_equivalent) AS cost_is_equivalent, max(cost_is_estimate) AS cost_is_estimate,
    count(miss_tokens) AS cache_misses, round(sum(miss_usd), 10) AS wasted_usd, max(imported) AS imported
"""
_COLUMNS = f"""
    {_PROMPT} AS prompt, id, started_at, duration_ms, session, project, model, kind, outcome, is_compaction,
    input_tokens, cached_tokens, output_tokens, cost_usd, cost_is_equivalent, cost_is_estimate,
    miss_tokens, miss_usd, imported
"""


def read(db: sqlite3.Connection, selection: Selection, limit: int) -> Iterator[Prompt]:
    """The last `limit` prompts that have a selected turn, whole and oldest first. A limit of 0 is all."""
    condition = selection.condition(db)
    earliest = _earliest(db, condition, selection, limit)
    if earliest is None:
        return
    rows = " UNION ALL ".join(
        f"SELECT {_COLUMNS}, {condition} AS is_selected FROM {source} WHERE started_at >= :earliest"
        for source in SOURCES
    )
    query = f"""SELECT * FROM (
        SELECT {_FIGURES} FROM ({rows}) GROUP BY prompt, session HAVING max(is_selected)
        ORDER BY prompt DESC LIMIT :limit) ORDER BY started_at"""
    parameters = selection.parameters | {"earliest": earliest - _LEAD_SECONDS, "limit": limit or -1}
    for row in db.execute(query, parameters):
        yield msgspec.convert(dict(row), Prompt, strict=False)


def _earliest(db: sqlite3.Connection, condition: str, selection: Selection, limit: int) -> float | None:
    """When the first of the prompts to list began, so that older turns need not be grouped."""
    query = f"SELECT started_at, {_PROMPT} FROM {{}} WHERE {condition} ORDER BY started_at DESC"
    streams = [db.execute(query.format(source), selection.parameters) for source in SOURCES]
    prompts: set[float] = set()
    for _, prompt_at in heapq.merge(*streams, key=lambda row: -row[0]):
        prompts.add(prompt_at)
        if len(prompts) == limit:
            break
    return min(prompts, default=None)
