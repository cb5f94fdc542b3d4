"""Draws quota: a bar, and the page that `pitap usage` prints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pitap.features.quota.model import IMAGES, MAIN, Bucket, Credits, RateLimit, Reading, SpendLimit, Window
from pitap.features.quota.wording import Level, format_moment, format_percent, level
from pitap.util.text import format_count, format_duration

STYLES: dict[Level, str] = {"ok": "green", "low": "yellow", "critical": "red", "unknown": "dim"}
NOTEWORTHY_AGE_SECONDS = 120
# So that a window's row fits 80 columns.
_BAR = 18
_RESET_WIDTH = len("resets in 23h 59m (Sat 2027-01-02 19:26)")
# A remark, such as a forecast, by bucket id and window length.
Remarks = Mapping[tuple[str, int | None], str]


def bar(left_percent: float, width: int = _BAR) -> Text:
    """Filled by what is left. It is empty or full only when the allowance is."""
    filled = round(width * left_percent / 100)
    if 0 < left_percent < 100:
        filled = min(max(filled, 1), width - 1)
    return Text.assemble(("█" * filled, STYLES[level(left_percent)]), ("░" * (width - filled), "dim"))


def ordered(reading: Reading) -> list[Bucket]:
    """The main bucket first, and images last."""
    return sorted(reading.buckets.values(), key=lambda bucket: (bucket.id != MAIN, bucket.id == IMAGES))


def heading(reading: Reading) -> Text:
    plan = reading.plan and reading.plan.replace("_", " ").title()
    return Text(" · ".join(filter(None, ["Codex", plan, reading.masked_email])), "bold")


def buckets(reading: Reading, now: float, remarks: Remarks) -> RenderableType:
    """Every allowance of an account, with a row for each window."""
    blocks: list[RenderableType] = []
    if not reading.main and reading.details:
        blocks.append("No usage windows are reported for this plan.")
    for bucket in ordered(reading):
        if bucket.id != MAIN:
            blocks += ["", _bucket_title(bucket, now)]
        if bucket.reached_elsewhere:
            blocks.append(Text.assemble(("limit reached", "red"), "  ", _reset(bucket.reached_until, now)))
        if bucket.windows:
            blocks.append(_Gauges([_window_row(bucket, window, now, remarks) for window in bucket.windows]))
        elif not bucket.reached:
            blocks.append("within its limit")
        if bucket.id == MAIN and bucket.reached and reading.reached_type not in (None, "rate_limit_reached"):
            blocks.append(Text(f"Cause: {reading.reached_type}".replace("_", " "), "red"))
    return Group(*blocks)


def _bucket_title(bucket: Bucket, now: float) -> Text:
    title = Text.assemble((bucket.title, "bold"))
    if now - bucket.at > NOTEWORTHY_AGE_SECONDS:
        title.append(f"  read {format_duration(now - bucket.at)} ago", "dim")
    return title


class _Row(NamedTuple):
    name: str
    gauge: Text
    amount: str | Text
    when: str


@dataclass
class _Gauges:
    """Rows of a name, a bar, an amount and a time. The times go below the bars if they do not fit beside."""

    rows: list[_Row]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        name_width = max(7, *(len(row.name) for row in self.rows))
        gauge_width = max(len(row.gauge) for row in self.rows)
        amount_width = max(9, *(len(row.amount) for row in self.rows))
        when_width = min(_RESET_WIDTH, max(len(row.when) for row in self.rows))
        fits_beside = name_width + gauge_width + amount_width + when_width + 6 <= options.max_width
        for row in self.rows:
            grid = Table.grid(padding=(0, 2))
            grid.add_column(min_width=name_width, no_wrap=True)
            grid.add_column(min_width=gauge_width, no_wrap=True)
            grid.add_column(min_width=amount_width, justify="right")
            if fits_beside:
                grid.add_row(*row)
            else:
                grid.add_row(row.name, row.gauge, row.amount)
            yield grid
            if row.when and not fits_beside:
                yield Padding(row.when, (0, 0, 0, name_width + 2))


def _window_row(bucket: Bucket, window: Window, now: float, remarks: Remarks) -> _Row:
    if bucket.lapsed(window, now):
        return _Row(window.label, Text("·" * _BAR, "dim"), "unknown", "it has reset since it was read")
    when = _reset(window.reset_at, now)
    if bucket.exhausted(window):
        return _Row(window.label, bar(0), Text("limit reached", "red"), when)
    remark = remarks.get((bucket.id, window.seconds))
    if remark:
        when += f" · {remark}"
    return _Row(window.label, bar(window.left_percent), f"{format_percent(window.left_percent)} left", when)


def _reset(moment: float | None, now: float) -> str:
    if moment is None:
        return "reset time unknown"
    if moment <= now:
        return f"reset was due {format_moment(moment)}"
    return f"resets in {format_duration(moment - now)} ({format_moment(moment)})"


def credits_text(credits: Credits) -> str:
    if credits.unlimited:
        return "unlimited"
    if not credits.has_credits:
        return "none"
    if credits.balance is None:
        return "available"
    return _amount(credits.balance)


def spend_text(spend: SpendLimit, now: float) -> str:
    facts = []
    if spend.reached:
        facts.append("limit reached")
    if spend.limit is not None:
        facts.append(f"{_amount(spend.used)} of {_amount(spend.limit)} used")
    if spend.reset_at:
        facts.append(_reset(spend.reset_at, now))
    return ", ".join(facts) or "set"


def _amount(amount: float | None) -> str:
    if amount is None:
        return "?"
    return f"{amount:,.2f}".removesuffix(".00")


def rate_limits(limits: tuple[RateLimit, ...], now: float) -> RenderableType:
    """An API key's limits, with a row for each."""
    age = f"  read {format_duration(now - limits[0].at)} ago"
    title = Text.assemble(("API key rate limits", "bold"), (age, "dim"))
    return Group(title, _Gauges([_rate_limit_row(limit, now) for limit in limits]))


def _rate_limit_row(limit: RateLimit, now: float) -> _Row:
    gauge = Text()
    if limit.remaining is not None and limit.limit:
        gauge = bar(min(100, 100 * limit.remaining / limit.limit))
    when = ""
    if limit.reset_at and limit.reset_at > now:
        when = f"full in {format_duration(limit.reset_at - now)}"
    elif limit.reset_at:
        when = "refilled since"
    return _Row(
        limit.name, gauge, f"{format_count(limit.remaining)} of {format_count(limit.limit)} left", when
    )
