"""Draws quota: a bar, and the page that `pitap usage` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pitap.core.quota import IMAGES, MAIN, Bucket, Credits, RateLimit, Reading, SpendLimit, Window
from pitap.core.quota.wording import Level, format_moment, format_percent, level
from pitap.core.text import format_count, format_duration

STYLES: dict[Level, str] = {"ok": "green", "low": "yellow", "critical": "red", "unknown": "dim"}
NOTEWORTHY_AGE = 120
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
    facts = ["Codex", plan, reading.details and reading.details.masked_email]
    return Text(" · ".join(fact for fact in facts if fact), "bold")


def buckets(reading: Reading, now: float, remarks: Remarks) -> RenderableType:
    blocks: list[RenderableType] = []
    if not reading.main and reading.details:
        blocks.append("No usage windows are reported for this plan.")
    for bucket in ordered(reading):
        age = f"read {format_duration(now - bucket.at)} ago" if now - bucket.at > NOTEWORTHY_AGE else ""
        if bucket.id != MAIN:
            title = "Images" if bucket.id == IMAGES else bucket.name or bucket.id
            blocks += ["", Text.assemble((title, "bold"), (age and f"  {age}", "dim"))]
        grid = _Gauges()
        for window in bucket.windows:
            grid.rows.append(_window_row(bucket, window, now, remarks.get((bucket.id, window.seconds))))
        if bucket.reached_elsewhere:
            blocks.append(Text.assemble(("limit reached", "red"), "  ", _reset(bucket.reached_until, now)))
        if bucket.windows:
            blocks.append(grid)
        elif not bucket.reached:
            blocks.append("within its limit")
        if bucket.id == MAIN and bucket.reached and reading.reached_type not in (None, "rate_limit_reached"):
            blocks.append(Text(f"Cause: {reading.reached_type}".replace("_", " "), "red"))
    return Group(*blocks)


@dataclass
class _Gauges:
    """Rows of a name, a bar, an amount and a time. The times go below the bars if they do not fit beside."""

    rows: list[list[str | Text]] = field(default_factory=list)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        name, gauge, amount, when = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        name, amount = max(name, 7), max(amount, 9)
        beside = name + gauge + amount + min(when, _RESET_WIDTH) + 6 <= options.max_width
        for row in self.rows:
            grid = Table.grid(padding=(0, 2))
            grid.add_column(min_width=name, no_wrap=True)
            grid.add_column(min_width=gauge, no_wrap=True)
            grid.add_column(min_width=amount, justify="right")
            grid.add_row(*(row if beside else row[:3]))
            yield grid
            if row[3] and not beside:
                yield Padding(row[3], (0, 0, 0, name + 2))


def _window_row(bucket: Bucket, window: Window, now: float, remark: str | None) -> list[str | Text]:
    if bucket.lapsed(window, now):
        return [window.label, Text("·" * _BAR, "dim"), "unknown", "it has reset since it was read"]
    when = _reset(window.reset_at, now)
    if bucket.exhausted(window):
        return [window.label, bar(0), Text("limit reached", "red"), when]
    left = f"{format_percent(window.left_percent)} left"
    return [window.label, bar(window.left_percent), left, f"{when} · {remark}" if remark else when]


def _reset(moment: float | None, now: float) -> str:
    if moment is None:
        return "reset time unknown"
    if moment <= now:
        return f"reset was due {format_moment(moment)}"
    return f"resets in {format_duration(moment - now)} ({format_moment(moment)})"


def credits_text(credits: Credits) -> str:
    if credits.unlimited or not credits.has_credits:
        return "unlimited" if credits.unlimited else "none"
    return "available" if credits.balance is None else _amount(credits.balance)


def spend_text(spend: SpendLimit, now: float) -> str:
    facts = [
        "limit reached" if spend.reached else "",
        f"{_amount(spend.used)} of {_amount(spend.limit)} used" if spend.limit is not None else "",
        _reset(spend.reset_at, now) if spend.reset_at else "",
    ]
    return ", ".join(filter(None, facts)) or "set"


def _amount(amount: float | None) -> str:
    return "?" if amount is None else f"{amount:,.2f}".removesuffix(".00")


def rate_limits(limits: tuple[RateLimit, ...], now: float) -> RenderableType:
    grid = _Gauges()
    for limit in limits:
        share = None if limit.remaining is None or not limit.limit else 100 * limit.remaining / limit.limit
        when = ""
        if limit.reset_at:
            when = (
                f"full in {format_duration(limit.reset_at - now)}"
                if limit.reset_at > now
                else "refilled since"
            )
        left = f"{format_count(limit.remaining)} of {format_count(limit.limit)} left"
        grid.rows.append([limit.name, "" if share is None else bar(min(share, 100)), left, when])
    age = f"  read {format_duration(now - limits[0].at)} ago"
    return Group(Text.assemble(("API key rate limits", "bold"), (age, "dim")), grid)
