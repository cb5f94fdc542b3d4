"""Draws `pitap stats`."""

from pathlib import Path
from typing import cast

from rich import filesize
from rich.console import Group as Stack
from rich.console import RenderableType
from rich.text import Text

from pitap.app.tiers.names import tier_name
from pitap.features.insight import labels
from pitap.features.insight.groupings import BY_TIME, Grouping
from pitap.features.insight.stats import Group, Report
from pitap.features.insight.tally import Summary
from pitap.features.quota.model import window_label
from pitap.util.columns import Fitted
from pitap.util.text import counted, format_dollars, one_line
from pitap.wire.hosts import LOGIN_NAMES, Login

type Cells = dict[str, str]

_NAME_WIDTH = 21
_MOST_MODELS_NAMED = 3
_DISPENSABLE = (">Output", ">TTFT s", ">Tok/s", "Project", ">Input", ">Wasted", ">Cached", "Name", ">Turns")
_QUOTA = "quota"


def view(result: Report, has_turns: bool) -> RenderableType:
    outside = _outside_rows(result)
    if not result.groups and not (outside and has_turns):
        return _why_empty(result, has_turns)
    name = result.by.title()
    shown = [group for group in result.groups if _did_something(group.figures)]
    rows = [(_names(result.by, group) | _cells(group.figures), "") for group in shown]
    if result.unlisted_groups:
        rows.append(({name: f"({result.unlisted_groups:,} more)"} | _cells(result.unlisted), "dim"))
    if result.groups:
        rows.append(({name: "Total"} | _cells(result.total), "bold"))
    rows += [({name: label, _QUOTA: labels.share(points)}, "") for label, points in outside.items()]
    headers = _headers(result)
    lines = [[Text(cells.get(key, ""), style) for key in headers] for cells, style in rows]
    listing = Fitted(list(headers.values()), lines, _DISPENSABLE)
    return Stack(listing, "", *(Text(note, "dim") for note in _notes(result)))


def _why_empty(result: Report, has_turns: bool) -> str:
    if not has_turns:
        return labels.NO_TURNS
    which = "matching turns" if result.selection.has_filters else "turns"
    return f"No {which} {result.selection.period}. `pitap stats --since all` covers the whole ledger."


def _did_something(figures: Summary) -> bool:
    """A refused handshake is a row in the ledger, but has nothing to show."""
    return bool(figures.turns or figures.input_tokens or figures.cost_usd)


def _outside_rows(result: Report) -> dict[str, float]:
    """The points of the quota that no group has."""
    if not result.series or result.selection.has_filters:
        return {}
    shares = result.shares
    points = {"Elsewhere": shares.elsewhere - shares.unexplained, "Unexplained": shares.unexplained}
    return {label: share for label, share in points.items() if share >= 0.05}


def _headers(result: Report) -> dict[str, str]:
    """Each column's key among the cells, and its header."""
    names = [result.by.title()]
    if result.by == "session":
        if any(group.name for group in result.groups):
            names.append("Name")
        names.append("Project")
    names += [">Turns", ">Input", ">Cached", ">Output", ">Cost"]
    if result.total.cache_misses:
        names.append(">Wasted")
    if result.total.ttft_ms_median is not None or result.total.tokens_per_second_median is not None:
        names += [">TTFT s", ">Tok/s"]
    headers = {name: name for name in names}
    if result.series:
        headers[_QUOTA] = f">{window_label(result.series.seconds).capitalize()}"
    return headers


def _names(by: Grouping, group: Group) -> Cells:
    names = {by.title(): _name(by, group.key)}
    if by == "session":
        names["Name"] = group.name or ""
        names["Project"] = labels.project_name(group.project)
    return {header: labels.shortened(name, _NAME_WIDTH) for header, name in names.items()}


def _name(by: Grouping, key: str | None) -> str:
    if not key:
        return "(none)"
    match by:
        case "session":
            return labels.session(key)
        case "project":
            return labels.project(key, Path.home(), _NAME_WIDTH)
        case "model":
            return labels.tail(key, _NAME_WIDTH)
        case "tier":
            return tier_name(key)
        case "client" if key == "codex":
            return "Codex CLI"
        case "login":
            return LOGIN_NAMES.get(cast(Login, key), f"{key} (imported)")
    return key


def _cells(figures: Summary) -> Cells:
    cost = labels.cost(figures.cost_usd, bool(figures.equivalent_usd), bool(figures.estimated_usd))
    if figures.unpriced_turns and figures.cost_usd is not None:
        cost += "+"
    return {
        ">Turns": f"{figures.turns:,}" if figures.turns else counted(figures.other_calls, "call"),
        ">Input": labels.compact(figures.input_tokens),
        ">Cached": labels.percent(figures.cache_hit_rate),
        ">Output": labels.compact(figures.output_tokens),
        ">Cost": cost,
        ">Wasted": format_dollars(figures.wasted_usd) if figures.cache_misses else "",
        ">TTFT s": _pair(figures.ttft_ms_median, figures.ttft_ms_p95, scale=1000, digits=2),
        ">Tok/s": _pair(figures.tokens_per_second_median, figures.tokens_per_second_p95, scale=1, digits=0),
        _QUOTA: labels.share(figures.quota_percent),
    }


def _pair(median: float | None, p95: float | None, *, scale: int, digits: int) -> str:
    if median is None or p95 is None:
        return "?"
    return f"{median / scale:.{digits}f}/{p95 / scale:.{digits}f}"


def _notes(result: Report) -> list[str]:
    total = result.total
    notes = [_scope_note(result)]
    if total.cache_misses:
        misses = counted(total.cache_misses, "cache miss", "cache misses")
        notes.append(
            f"{misses} wasted {labels.compact(total.wasted_tokens)} tokens, worth "
            f"{format_dollars(total.wasted_usd)} of the cost. `pitap why TURN` explains one."
        )
    if total.equivalent_usd:
        billed = format_dollars(total.billed_usd) if total.billed_usd else "nothing"
        notes.append(
            f"≈ includes subscription use at API prices. Billed to API keys through pitap: {billed}."
        )
    if total.estimated_usd:
        estimated = format_dollars(total.estimated_usd)
        notes.append(f"~$ includes an estimated {estimated} for turns that reported no usage.")
    if result.unpriced:
        notes.append(_unpriced_note(result))
    if total.imported_turns:
        notes.append(_imported_note(total))
    if total.sent_bytes and total.saved_bytes and total.saved_bytes > 0:
        saved = filesize.decimal(total.saved_bytes)
        notes.append(f"Uploaded {filesize.decimal(total.sent_bytes)}, {saved} less than without pitap.")
    return notes + _quota_notes(result)


def _scope_note(result: Report) -> str:
    which = "Matching turns" if result.selection.has_filters else "Turns"
    note = f"{which} {result.selection.period}."
    if ">TTFT s" in _headers(result):
        note += " TTFT and speed are median/p95."
    if result.unlisted_groups:
        unit = result.by if result.by in BY_TIME else "group"
        note += f" `--limit 0` lists every {unit}."
    return note


def _unpriced_note(result: Report) -> str:
    named = result.unpriced.most_common(_MOST_MODELS_NAMED)
    calls = [f"{counted(count, 'call')} of {one_line(model)[:40]}" for model, count in named]
    if len(result.unpriced) > len(named):
        calls.append(f"those of {len(result.unpriced) - len(named):,} more")
    subject = "+" if result.total.unpriced_turns else "The cost"
    return f"{subject} leaves out {', '.join(calls)}: no price is known. You can set one under [models]."


def _imported_note(total: Summary) -> str:
    note = f"Imported from session files: {counted(total.imported_turns, 'turn')}"
    if total.other_provider_turns:
        note += f", {total.other_provider_turns:,} of them with other providers (see `--by login`)"
    return f"{note}."


def _quota_notes(result: Report) -> list[str]:
    if not result.series:
        return []
    notes = [f"~% is an estimated share of one {window_label(result.series.seconds)} Codex quota."]
    outside = _outside_rows(result)
    if "Elsewhere" in outside:
        notes.append("Elsewhere was used while no turn passed through pitap.")
    if "Unexplained" in outside:
        notes.append("Unexplained is more than such turns usually take. It may be theirs, or use elsewhere.")
    return notes
