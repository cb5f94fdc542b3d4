"""`pitap stats --compare tier`: what each tier gained over Standard, beside what it cost."""

import sqlite3
import time
from dataclasses import asdict, dataclass, fields
from typing import cast

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.app.prices.costs import ModelPrices
from pitap.app.tiers.names import ALLOWANCE, tier_name, tier_of
from pitap.features.insight import reports, speedup
from pitap.features.insight.reports import Setup, Timings
from pitap.features.insight.selection import Selection
from pitap.settings import Settings
from pitap.util.periods import Period
from pitap.util.render import facts
from pitap.util.text import format_dollars
from pitap.wire.hosts import LOGIN_NAMES, Login

_STYLES = {"faster": "bold green", "slower": "bold red", "no measurable gain": "bold yellow"}


@dataclass(kw_only=True)
class Comparison:
    """One tier against Standard, in one setup. `speedup.Speedup` explains the figures of speed."""

    model: str
    login: Login
    transport: str
    tier: str
    verdict: speedup.Verdict
    turns: int
    standard_turns: int
    # The tier's turns that had no counterpart on Standard.
    unmatched_turns: int
    tokens_per_second: float | None
    standard_tokens_per_second: float | None
    ratio: float | None
    low: float | None
    high: float | None
    price_multiple: float | None
    allowance_multiple: float | None
    extra_cost_usd: float | None


def comparisons(db: sqlite3.Connection, selection: Selection, settings: Settings) -> list[Comparison]:
    """A comparison for each tier in each setup. Those with the most turns come first."""
    rows = []
    priced_at = min(selection.period.until, time.time())
    for setup, arms in reports.timings(db, selection).items():
        standard = arms.pop("standard", Timings({}, []))
        prices = ModelPrices(settings, cast(Login, setup.login), setup.model, priced_at)
        rows += [_comparison(setup, tier, arm, standard, prices) for tier, arm in arms.items()]
    return sorted(rows, key=lambda row: -row.turns)


def _comparison(setup: Setup, tier: str, arm: Timings, standard: Timings, prices: ModelPrices) -> Comparison:
    result = speedup.compare(arm.speeds, standard.speeds)
    known_tier = tier_of(tier)
    multiple = prices.multiple(known_tier) if known_tier else None
    extra_cost = None
    if multiple and arm.costs:
        extra_cost = round(sum(arm.costs) * (1 - 1 / multiple), 6)
    return Comparison(
        **setup._asdict(),
        **asdict(result),
        tier=tier,
        unmatched_turns=sum(map(len, arm.speeds.values())) - result.turns,
        price_multiple=multiple,
        allowance_multiple=None if setup.login == "api_key" else ALLOWANCE.get(tier),
        extra_cost_usd=extra_cost,
    )


def sheet(rows: list[Comparison]) -> tuple[list[str], list[dict[str, object]]]:
    """Columns and rows for CSV."""
    return [column.name for column in fields(Comparison)], [asdict(row) for row in rows]


def view(rows: list[Comparison], period: Period) -> RenderableType:
    if not rows:
        return (
            f"Too few turns: none {period} was timed on a tier other than Standard. Work for a while with "
            "`pitap fast` on and for a while with it off, then ask again."
        )
    note = (
        f"Turns {period}, matched by model, login, transport, effort and output size. "
        "Load on OpenAI's side varies by the hour, so switch tiers often for a fair test."
    )
    return Group(*(part for row in rows for part in _block(row)), Text(note, "dim"))


def _block(row: Comparison) -> list[RenderableType]:
    tier = tier_name(row.tier)
    verdict = row.verdict
    setup = f"{row.model}, {LOGIN_NAMES.get(row.login, row.login)}, {row.transport}"
    headline = f"{row.ratio:.2f}x as fast" if verdict in ("faster", "slower") else verdict
    sample = f"{row.turns:,} {tier} and {row.standard_turns:,} Standard turns of like kind"
    if row.unmatched_turns:
        sample += f"; {row.unmatched_turns:,} more had no counterpart"
    lines: list[tuple[str, RenderableType]] = [("Sample", sample)]
    if row.ratio is None:
        lines.append(("Needed", f"at least {speedup.MIN_TURNS} on each side, several of them alike"))
    else:
        medians = f"{row.tokens_per_second:.0f} against {row.standard_tokens_per_second:.0f} tok/s"
        interval = f"95% interval {row.low:.2f}x to {row.high:.2f}x"
        lines.append(("Speed", f"{row.ratio:.2f}x ({interval}); medians {medians}"))
    lines.append(("Cost", _cost(row)))
    title = Text.assemble(f"{tier} on {setup}: ", (headline, _STYLES.get(verdict, "bold")))
    return [title, Padding(facts(lines), (0, 0, 1, 2))]


def _cost(row: Comparison) -> str:
    parts = []
    if row.allowance_multiple:
        parts.append(f"{row.allowance_multiple:g}x the allowance")
    if row.price_multiple:
        parts.append(f"{row.price_multiple:g}x the API price")
    extra = row.extra_cost_usd
    if extra is not None:
        direction = "extra" if extra >= 0 else "saved"
        so_far = f"{format_dollars(abs(extra))} {direction} so far"
        if row.login != "api_key":
            so_far += " at API prices"
        parts.append(so_far)
    return "; ".join(parts) or "unknown"
