"""Quota in a few words, for the footer and `status`. Needs no drawing library."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pitap.features.quota.model import Bucket, Window
from pitap.util.text import format_duration

Level = Literal["ok", "low", "critical", "unknown"]
# A piece of text and how much attention it deserves.
Part = tuple[str, Level]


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
    """One part per window, as in `weekly 65% 5d 3h`. The percentage is what is left."""

    def wait(moment: float | None) -> str:
        if countdown and moment and moment > now:
            return f" {format_duration(moment - now)}"
        return ""

    parts: list[Part] = []
    if bucket.reached_elsewhere:
        parts.append((f"limit reached{wait(bucket.reached_until)}", "critical"))
    for window in bucket.windows:
        if bucket.lapsed(window, now):
            parts.append((f"{window.label} ?", "unknown"))
        elif bucket.exhausted(window):
            parts.append((f"{window.label} limit reached{wait(window.reset_at)}", "critical"))
        else:
            text = f"{window.label} {format_percent(window.left_percent)}{wait(window.reset_at)}"
            said = remark(window)
            if said:
                text += f" ({said})"
            parts.append((text, level(window.left_percent)))
    return parts


def summary(bucket: Bucket, now: float) -> str:
    """All windows on one line."""
    return " · ".join(text for text, _ in compact(bucket, now))
