"""Everything that `pitap usage` tells, as data and as a page."""

import time
from dataclasses import dataclass

from msgspec.structs import asdict
from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call
from pitap.features.quota import view as quota_view
from pitap.features.quota.forecast import Forecast
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import API_KEY, IMAGES, MAIN, Bucket, RateLimit, Reading
from pitap.features.quota.results import AccountUsage, BucketUsage, Usage, WindowUsage
from pitap.features.quota.service import BankedResets, Quota
from pitap.features.quota.wording import format_moment, summary
from pitap.util.errors import PitapError
from pitap.util.render import facts
from pitap.util.text import format_duration
from pitap.wire.hosts import LOGIN_NAMES

_SIGN_IN_NOTE = "The ChatGPT sign-in reports no quota: see https://chatgpt.com/settings/usage"


@dataclass(frozen=True)
class UsageReport:
    """One account's allowances, with what is known of API keys and of other accounts."""

    now: float
    account: str | None
    reading: Reading | None
    # Why the reading is not a new one.
    problem: PitapError | None
    banked_resets: BankedResets
    forecasts: dict[tuple[str, int | None], Forecast]
    rate_limits: tuple[RateLimit, ...]
    others: dict[str, Reading]
    notes: list[str]

    def data(self) -> Usage:
        reading = self.reading or Reading()
        buckets = {bucket.id: self._bucket_data(bucket) for bucket in quota_view.ordered(reading)}
        main = buckets.pop(MAIN, None)
        images = buckets.pop(IMAGES, None)
        others = [
            self._summary(account, other, list(other.windows)) for account, other in self.others.items()
        ]
        return Usage(
            **asdict(self._summary(self.account, reading, main.windows if main else [])),
            reached_type=reading.reached_type,
            images=images,
            buckets=list(buckets.values()),
            credits=reading.credits,
            spend_limit=reading.spend_limit,
            reset_credits=self.banked_resets,
            api_key_limits=self.rate_limits,
            other_accounts=others,
            error=str(self.problem) if self.problem else None,
        )

    def _summary[W](self, account: str | None, reading: Reading, windows: list[W]) -> AccountUsage[W]:
        return AccountUsage(
            account=account,
            email=reading.masked_email,
            plan=reading.plan,
            read_at=reading.at,
            age_seconds=reading.at and round(self.now - reading.at, 1),
            limit_reached=reading.reached if reading.main else None,
            windows=windows,
        )

    def _bucket_data(self, bucket: Bucket) -> BucketUsage:
        windows = [
            WindowUsage(
                label=window.label,
                used_percent=window.used_percent,
                seconds=window.seconds,
                reset_at=window.reset_at,
                left_percent=window.left_percent,
                lapsed=bucket.lapsed(window, self.now),
                forecast=self.forecasts.get((bucket.id, window.seconds)),
            )
            for window in bucket.windows
        ]
        return BucketUsage(bucket.id, bucket.name, bucket.at, bucket.reached, windows)

    def view(self) -> RenderableType:
        blocks: list[RenderableType] = []
        if self.reading:
            blocks += self._account_view(self.reading)
        if self.rate_limits:
            blocks.append(quota_view.rate_limits(self.rate_limits, self.now))
        if self.others:
            rows = [self._other_row(account, other) for account, other in self.others.items()]
            blocks.append(Group(Text("Other Codex accounts", "bold"), facts(rows)))
        remarks = [Text(note, "dim") for note in self.notes]
        if self.problem:
            remarks.insert(0, Text(str(self.problem), "red" if self.account else "dim"))
        if remarks:
            blocks.append(Group(*remarks))
        spaced = [part for block in blocks for part in ("", block)]
        return Group(*spaced[1:])

    def _account_view(self, reading: Reading) -> list[RenderableType]:
        heading = quota_view.heading(reading)
        if reading.at and (self.problem or self.now - reading.at > quota_view.NOTEWORTHY_AGE_SECONDS):
            heading.append(f"  last read {format_duration(self.now - reading.at)} ago", "not bold yellow")
        remarks = {key: forecast.text() for key, forecast in self.forecasts.items()}
        blocks: list[RenderableType] = [Group(heading, quota_view.buckets(reading, self.now, remarks))]
        rows = []
        if reading.credits:
            rows.append(("Credits", quota_view.credits_text(reading.credits)))
        if reading.spend_limit:
            rows.append(("Spend limit", quota_view.spend_text(reading.spend_limit, self.now)))
        if self.banked_resets.available is not None:
            rows.append(("Reset credits", _banked_text(self.banked_resets)))
        if rows:
            blocks.append(facts(rows))
        return blocks

    def _other_row(self, account: str, reading: Reading) -> tuple[str, str]:
        parts = []
        if reading.main:
            parts.append(summary(reading.main, self.now))
        if reading.at:
            parts.append(f"read {format_duration(self.now - reading.at)} ago")
        return reading.masked_email or account[:8], " · ".join(filter(None, parts))


def _banked_text(banked: BankedResets) -> str:
    if not banked.available:
        return "none"
    text = str(banked.available)
    if banked.next_expiry:
        text += f", the first expires {format_moment(banked.next_expiry)}"
    return f"{text}; see `pitap resets`"


async def gather_report(call: Call, account: str | None, problem: PitapError | None) -> UsageReport:
    """Put the report together from what is known, without asking the service."""
    quota = call.hub.service(Quota)
    reading = quota.latest(account)
    others = {}
    for other in quota.accounts():
        known = quota.latest(other)
        if other != account and known and known.main:
            others[other] = known
    return UsageReport(
        now=time.time(),
        account=account,
        reading=reading,
        problem=problem,
        banked_resets=_banked_resets(quota, account),
        forecasts=await _forecasts(call, account or "", reading or Reading()),
        rate_limits=(quota.latest(API_KEY) or Reading()).rate_limits,
        others=others,
        notes=await _notes(call, reading),
    )


def _banked_resets(quota: Quota, account: str | None) -> BankedResets:
    reading = quota.latest(account)
    counted = BankedResets(reading.details.reset_credits if reading and reading.details else None)
    if account is None or quota.banked_resets is None:
        return counted
    return quota.banked_resets.banked(account, reading) or counted


async def _forecasts(call: Call, account: str, reading: Reading) -> dict[tuple[str, int | None], Forecast]:
    found = {}
    for bucket in reading.buckets.values():
        for window in bucket.windows:
            forecast = await call.hub.service(Forecasts).of(account, bucket.id, window.seconds)
            if forecast:
                found[bucket.id, window.seconds] = forecast
    return found


async def _notes(call: Call, reading: Reading | None) -> list[str]:
    session = call.session or next(iter(call.hub.sessions), None)
    notes = []
    if reading and session and session.login in ("chatgpt", "api_key"):
        notes.append(
            f"This is Codex quota. pi is on the {LOGIN_NAMES[session.login]}, which it may not cover."
        )
    if "chatgpt" in await call.logins():
        notes.append(_SIGN_IN_NOTE)
    return notes
