"""Everything that `pitap usage` tells, as data and as a page."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from pitap.app.action import Call
from pitap.app.insight.forecasts import Forecasts
from pitap.app.quota import Quota
from pitap.app.resets import Resets
from pitap.backend.credentials import available_logins
from pitap.core.errors import PitapError
from pitap.core.insight.forecast import Forecast
from pitap.core.quota import API_KEY, IMAGES, MAIN, Bucket, RateLimit, Reading
from pitap.core.quota import view as quota_view
from pitap.core.quota.wording import compact, format_moment
from pitap.core.render import facts
from pitap.core.text import format_duration
from pitap.core.wire import LOGIN_NAMES

_SIGN_IN_NOTE = "The ChatGPT sign-in reports no quota: see https://chatgpt.com/settings/usage"


@dataclass(frozen=True)
class UsageReport:
    now: float
    account: str | None
    reading: Reading | None
    # Why the reading is not a new one.
    problem: PitapError | None
    reset_credits: int | None
    next_expiry: float | None
    forecasts: dict[tuple[str, int | None], Forecast]
    rate_limits: tuple[RateLimit, ...]
    others: dict[str, Reading]
    notes: list[str]

    def data(self) -> dict[str, Any]:
        reading = self.reading or Reading()
        buckets = {bucket.id: self._bucket_data(bucket) for bucket in quota_view.ordered(reading)}
        return {
            **self._summary(self.account, reading),
            "windows": buckets.pop(MAIN, {}).get("windows", []),
            "reached_type": reading.reached_type,
            "images": buckets.pop(IMAGES, None),
            "buckets": list(buckets.values()),
            "credits": reading.credits,
            "spend_limit": reading.details and reading.details.spend_limit,
            "reset_credits": {"available": self.reset_credits, "next_expiry": self.next_expiry},
            "api_key_limits": self.rate_limits,
            "other_accounts": [
                {**self._summary(account, other), "windows": other.windows}
                for account, other in self.others.items()
            ],
            "error": self.problem and str(self.problem),
        }

    def _summary(self, account: str | None, reading: Reading) -> dict[str, Any]:
        return {
            "account": account,
            "email": reading.details and reading.details.masked_email,
            "plan": reading.plan,
            "read_at": reading.at,
            "age_seconds": reading.at and round(self.now - reading.at, 1),
            "limit_reached": reading.main and reading.reached,
        }

    def _bucket_data(self, bucket: Bucket) -> dict[str, Any]:
        windows = [
            {
                "label": window.label,
                **asdict(window),
                "left_percent": window.left_percent,
                "lapsed": bucket.lapsed(window, self.now),
                "forecast": self.forecasts.get((bucket.id, window.seconds)),
            }
            for window in bucket.windows
        ]
        facts = {"id": bucket.id, "name": bucket.name, "read_at": bucket.at}
        return {**facts, "limit_reached": bucket.reached, "windows": windows}

    def view(self) -> RenderableType:
        blocks: list[RenderableType] = []
        if self.reading:
            blocks += self._account_view(self.reading)
        if self.rate_limits:
            blocks.append(quota_view.rate_limits(self.rate_limits, self.now))
        if self.others:
            rows = [self._other_row(account, other) for account, other in self.others.items()]
            blocks.append(Group(Text("Other Codex accounts", "bold"), facts(rows)))
        remarks = [Text(str(self.problem), "red" if self.account else "dim")] if self.problem else []
        if remarks := remarks + [Text(note, "dim") for note in self.notes]:
            blocks.append(Group(*remarks))
        return Group(*[part for block in blocks for part in ("", block)][1:])

    def _account_view(self, reading: Reading) -> list[RenderableType]:
        heading = quota_view.heading(reading)
        if reading.at and (self.problem or self.now - reading.at > quota_view.NOTEWORTHY_AGE):
            heading.append(f"  last read {format_duration(self.now - reading.at)} ago", "not bold yellow")
        remarks = {key: forecast.text() for key, forecast in self.forecasts.items()}
        blocks: list[RenderableType] = [Group(heading, quota_view.buckets(reading, self.now, remarks))]
        rows = [("Credits", quota_view.credits_text(reading.credits))] if reading.credits else []
        if reading.details and reading.details.spend_limit:
            rows.append(("Spend limit", quota_view.spend_text(reading.details.spend_limit, self.now)))
        if self.reset_credits is not None:
            expiry = f", the first expires {format_moment(self.next_expiry)}" if self.next_expiry else ""
            banked = f"{self.reset_credits}{expiry}; see `pitap resets`" if self.reset_credits else "none"
            rows.append(("Reset credits", banked))
        return [*blocks, facts(rows)] if rows else blocks

    def _other_row(self, account: str, reading: Reading) -> tuple[str, str]:
        who = (reading.details and reading.details.masked_email) or account[:8]
        parts = [text for text, _ in compact(reading.main, self.now)] if reading.main else []
        age = [f"read {format_duration(self.now - reading.at)} ago"] if reading.at else []
        return who, " · ".join(parts + age)


async def gather_report(call: Call, account: str | None, problem: PitapError | None) -> UsageReport:
    hub, now = call.hub, time.time()
    quota = hub.service(Quota)
    reading = quota.latest(account)
    details = reading.details if reading else None
    banked, expiry = details.reset_credits if details else None, None
    if listing := hub.service(Resets).listings.get(account or ""):
        usable = [credit for credit in listing.credits if not credit.obstacle(now)]
        expiry = usable[0].expires_at if usable else None
        # The two counts can differ, and the list is what a redemption goes by.
        if listing.available_count is not None and not (
            details and banked is not None and details.at > listing.at
        ):
            banked = listing.available_count
    forecasts = {
        (bucket.id, window.seconds): forecast
        for bucket in (reading.buckets.values() if reading else ())
        for window in bucket.windows
        if (forecast := await hub.service(Forecasts).of(account or "", bucket.id, window.seconds))
    }
    others = {
        key: found
        for key in quota.accounts()
        if key != account and (found := quota.latest(key)) and found.main
    }
    key_limits = (quota.latest(API_KEY) or Reading()).rate_limits
    return UsageReport(
        now, account, reading, problem, banked, expiry, forecasts, key_limits, others, _notes(call, reading)
    )


def _notes(call: Call, reading: Reading | None) -> list[str]:
    session = call.session or next(iter(call.hub.sessions), None)
    notes = []
    if reading and session and session.login in ("chatgpt", "api_key"):
        notes.append(
            f"This is Codex quota. pi is on the {LOGIN_NAMES[session.login]}, which it may not cover."
        )
    if "chatgpt" in available_logins():
        notes.append(_SIGN_IN_NOTE)
    return notes
