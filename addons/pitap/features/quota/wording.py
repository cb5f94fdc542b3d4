"""Quota in a few words, for the footer and `status`. Needs no drawing library."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal, NamedTuple

from pitap.features.quota.model import Bucket, Window
from pitap.util.text import format_duration

Level = Literal["ok", "low", "critical", "unknown"]


class Part(NamedTuple):
    """A piece of text and how much attention it deserves."""

    # The same thing in ever fewer words.
    forms: list[str]
    level: Level

    @property
    def text(self) -> str:
        return self.forms[0]

    def prefixed(self, prefix: str) -> Part:
        return Part([f"{prefix} {form}" for form in self.forms], self.level)


def format_percent(percent: float) -> str:
    """Whole numbers, except where rounding would claim all or nothing."""
    if 0 < percent < 1:
        return "<1%"
    if percent >= 100:
        return "100%"
    return f"{min(round(percent), 99)}%"


def format_moment(moment: float) -> str:
    """Local time."""
    return datetime.fromtimestamp(moment).astimezone().strftime("%a %Y-%m-%d %H:%M")


def level(left_percent: float) -> Level:
    if left_percent <= 10:
        return "critical"
    if left_percent <= 30:
        return "low"
    return "ok"


def compact(
    bucket: Bucket,
    now: float,
    countdown: bool = True,
    remark: Callable[[Window], str | None] = lambda window: None,
) -> list[Part]:
    """One part per window, as in `weekly 65% left, resets in 5d 3h`."""

    def with_countdown(text: str, reset_at: float | None) -> list[str]:
        if countdown and reset_at and reset_at > now:
            return [f"{text}, resets in {format_duration(reset_at - now)}", text]
        return [text]

    parts = []
    if bucket.reached_elsewhere:
        parts.append(Part(with_countdown("limit reached", bucket.reached_until), "critical"))
    for window in bucket.windows:
        if bucket.lapsed(window, now):
            parts.append(Part([f"{window.label} has reset"], "unknown"))
        elif bucket.exhausted(window):
            parts.append(Part(with_countdown(f"{window.label} limit reached", window.reset_at), "critical"))
        else:
            left = f"{window.label} {format_percent(window.left_percent)} left"
            forms = with_countdown(left, window.reset_at)
            said = remark(window)
            if said:
                forms = [*(f"{form} ({said})" for form in forms), left]
            parts.append(Part(forms, level(window.left_percent)))
    return parts


def summary(bucket: Bucket, now: float) -> str:
    """All windows on one line."""
    return " · ".join(part.text for part in compact(bucket, now))
