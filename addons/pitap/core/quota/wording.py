"""Quota in a few words, for the footer and `status`. Needs no drawing library."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pitap.core.quota import Bucket, Window
from pitap.core.text import format_duration

Level = Literal["ok", "low", "critical", "unknown"]
# A piece of text and how much attention it deserves.
Part = tuple[str, Level]


def format_percent(percent: float) -> str:
    """Whole numbers, except where rounding would claim all or nothing."""
    return "<1%" if 0 < percent < 1 else f"{min(round(percent), 99) if percent < 100 else 100}%"


def format_moment(moment: float) -> str:
    """Local time."""
    return datetime.fromtimestamp(moment).astimezone().strftime("%a %Y-%m-%d %H:%M")


def level(left_percent: float) -> Level:
    return "critical" if left_percent <= 10 else "low" if left_percent <= 30 else "ok"


def compact(
    bucket: Bucket,
    now: float,
    countdown: bool = True,
    remark: Callable[[Window], str | None] = lambda window: None,
) -> list[Part]:
    """One part per window, as in `weekly 65% 5d 3h`. The percentage is what is left."""
    parts: list[Part] = []
    if bucket.reached_elsewhere:
        wait = (bucket.reached_until or 0) - now
        until = f" {format_duration(wait)}" if countdown and wait > 0 else ""
        parts.append((f"limit reached{until}", "critical"))
    for window in bucket.windows:
        if bucket.lapsed(window, now):
            parts.append((f"{window.label} ?", "unknown"))
            continue
        exhausted = bucket.exhausted(window)
        words = [window.label, "limit reached" if exhausted else format_percent(window.left_percent)]
        if countdown and window.reset_at and window.reset_at > now:
            words.append(format_duration(window.reset_at - now))
        if not exhausted and (said := remark(window)):
            words.append(f"({said})")
        parts.append((" ".join(words), "critical" if exhausted else level(window.left_percent)))
    return parts
