"""`pitap stats --compare tier`: what each tier gained over Standard, beside what it cost."""

import sqlite3
import time
from dataclasses import asdict
from typing import Any, cast

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.app.prices.costs import ModelPrices
from pitap.app.tiers.names import ALLOWANCE, tier_of
from pitap.features.insight import reports, speedup
from pitap.settings import Settings
from pitap.util.periods import Period
from pitap.util.render import facts
from pitap.util.text import format_dollars
from pitap.wire.hosts import LOGIN_NAMES, Login

_STYLES = {"faster": "bold green", "slower": "bold red", "no measurable gain": "bold yellow"}
COLUMNS = [
    *("model", "login", "transport", "tier", "verdict", "turns", "standard_turns", "unmatched_turns"),
    *("tokens_per_second", "standard_tokens_per_second", "ratio", "low", "high"),
    *("price_multiple", "allowance_multiple", "extra_cost_usd"),
]


def _price_multiple(prices: ModelPrices, label: str) -> float | None:
    tier = tier_of(label)
    if tier is None:
        return None
    return prices.multiple(tier)


def comparisons(db: sqlite3.Connection, period: Period, settings: Settings) -> list[dict[str, Any]]:
    rows = []
    priced_at = min(period.until, time.time())
    for setup, arms in reports.timings(db, period).items():
        standard = arms.pop("standard", None)
        for tier, arm in arms.items():
            result = speedup.compare(arm.speeds, standard.speeds if standard else {})
            login = cast(Login, setup.login)
            multiple = _price_multiple(ModelPrices(settings, login, setup.model, priced_at), tier)
            row = {
                **setup._asdict(),
                **asdict(result),
                "tier": tier,
                "unmatched_turns": sum(map(len, arm.speeds.values())) - result.turns,
                "price_multiple": multiple,
                "allowance_multiple": None if login == "api_key" else ALLOWANCE.get(tier),
                "extra_cost_usd": round(sum(arm.costs) * (1 - 1 / multiple), 6)
                if multiple and arm.costs
                else None,
            }
            rows.append({column: row[column] for column in COLUMNS})
    return sorted(rows, key=lambda row: -row["turns"])


def view(rows: list[dict[str, Any]], period: Period) -> RenderableType:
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


def _block(row: dict[str, Any]) -> list[RenderableType]:
    tier, verdict = row["tier"].title(), row["verdict"]
    setup = f"{row['model']}, {LOGIN_NAMES.get(row['login'], row['login'])}, {row['transport']}"
    headline = f"{row['ratio']:.2f}x as fast" if verdict in ("faster", "slower") else verdict
    sample = f"{row['turns']:,} {tier} and {row['standard_turns']:,} Standard turns of like kind"
    if row["unmatched_turns"]:
        sample += f"; {row['unmatched_turns']:,} more had no counterpart"
    lines: list[tuple[str, RenderableType]] = [("Sample", sample)]
    if row["ratio"] is None:
        lines.append(("Needed", f"at least {speedup.MIN_TURNS} on each side, several of them alike"))
    else:
        medians = f"{row['tokens_per_second']:.0f} against {row['standard_tokens_per_second']:.0f} tok/s"
        interval = f"95% interval {row['low']:.2f}x to {row['high']:.2f}x"
        lines.append(("Speed", f"{row['ratio']:.2f}x ({interval}); medians {medians}"))
    lines.append(("Cost", _cost(row)))
    title = Text.assemble(f"{tier} on {setup}: ", (headline, _STYLES.get(verdict, "bold")))
    return [title, Padding(facts(lines), (0, 0, 1, 2))]


def _cost(row: dict[str, Any]) -> str:
    parts = [f"{row['allowance_multiple']:g}x the allowance"] if row["allowance_multiple"] else []
    if row["price_multiple"]:
        parts.append(f"{row['price_multiple']:g}x the API price")
    if (extra := row["extra_cost_usd"]) is not None:
        equivalent = "" if row["login"] == "api_key" else " at API prices"
        parts.append(f"{format_dollars(abs(extra))} {'extra' if extra >= 0 else 'saved'} so far{equivalent}")
    return "; ".join(parts) or "unknown"
