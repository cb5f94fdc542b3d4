"""Reads the parts of an allowance from JSON, in every spelling that the service is known to use."""

from functools import cache
from typing import Any

from pydantic.alias_generators import to_camel

from pitap.features.quota.model import IMAGES, MAIN, Bucket, Credits, Window, by_length, slug
from pitap.util.fields import count, flag, number, text
from pitap.util.text import one_line

_YEAR_2200 = 7_258_118_400
_LONGEST_WINDOW = 10**9
_camel_case = cache(to_camel)


def value(parent: object, *names: str) -> object:
    """The first of the named members that is set, in snake_case or camelCase."""
    if not isinstance(parent, dict):
        return None
    for name in names:
        for key in (name, _camel_case(name)):
            if parent.get(key) is not None:
                return parent[key]
    return None


def part(parent: object, *names: str) -> dict[str, Any]:
    """Like `value`, for an object. It is empty if there is none."""
    found = value(parent, *names)
    return found if isinstance(found, dict) else {}


def bucket_id(spelled: object) -> str | None:
    """Our id for a limit id, a limit's name or a family of headers."""
    if not text(spelled):
        return None
    key = slug(str(spelled)).removeprefix("codex_additional_") or "other"
    if key.startswith("imagegen") or key == "image_gen":
        return IMAGES
    return {"premium": MAIN, "codex_code_review": "code_review"}.get(key, key)


def bucket(key: str, label: object, limit: object, now: float) -> Bucket | None:
    """An object with `primary` and `secondary` windows, or None if it says nothing."""
    found = [window(part(limit, f"{slot}_window", slot), now) for slot in ("primary", "secondary")]
    windows = by_length(filter(None, found))
    reached = flag(value(limit, "limit_reached"))
    allowed = flag(value(limit, "allowed"))
    if allowed is not None:
        reached = reached or not allowed
    if not windows and reached is None:
        return None
    name = None if key == MAIN else label_of(label)
    return Bucket(key, now, windows, name, reached)


def window(source: object, now: float) -> Window | None:
    percent = used_percent(source)
    length = seconds(value(source, "limit_window_seconds"), 1)
    length = length or seconds(value(source, "window_minutes", "window_duration_mins"), 60)
    ends = reset_time(source, now)
    # An account with one window gets a second one filled with zeros.
    if percent is None or not (percent or length or ends):
        return None
    return Window(percent, length, ends)


def used_percent(source: object) -> float | None:
    used = number(value(source, "used_percent"))
    left = number(value(source, "remaining_percent"))
    if used is not None:
        return clamp_percent(used)
    if left is not None:
        return clamp_percent(100 - left)
    return None


def clamp_percent(percent: float) -> float:
    return min(100.0, max(0.0, percent))


def credits(source: object) -> Credits | None:
    has_credits = flag(value(source, "has_credits"))
    unlimited = flag(value(source, "unlimited"))
    if has_credits is None or unlimited is None:
        return None
    return Credits(has_credits, unlimited, number(value(source, "balance")))


def reset_time(source: object, now: float) -> float | None:
    """When something resets, given as a moment or as a wait."""
    moment = moment_of(value(source, "reset_at", "resets_at"))
    return moment or moment_after(value(source, "reset_after_seconds", "resets_in_seconds"), now)


def moment_of(epoch_seconds: object) -> float | None:
    """Epoch seconds that every platform can show as a date."""
    moment = number(epoch_seconds)
    return moment if moment and 0 < moment < _YEAR_2200 else None


def moment_after(wait_seconds: object, now: float) -> float | None:
    wait = number(wait_seconds)
    return moment_of(now + wait) if wait and wait > 0 else None


def seconds(amount: object, unit: int) -> int | None:
    length = (count(amount) or 0) * unit
    return length if 0 < length < _LONGEST_WINDOW else None


def label_of(label: object) -> str | None:
    """Foreign text, made fit to show on one line."""
    return one_line(text(label) or "")[:80] or None
