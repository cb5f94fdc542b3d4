"""Readings from the four sources: the usage endpoint, response headers, stream events and limit errors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pitap.core.loose import count, flag, member, name, number, objects, text
from pitap.core.quota import (
    IMAGES,
    MAIN,
    Bucket,
    Credits,
    Details,
    RateLimit,
    Reading,
    SpendLimit,
    Window,
    by_length,
)
from pitap.core.text import one_line

_SLOTS = ("primary", "secondary")
_YEAR_2200 = 7_258_118_400
_LONGEST_WINDOW = 10**9
_BUCKET_HEADER = re.compile(r"x-(.+)-(?:primary|secondary)-used-percent")
_RATE_HEADER = re.compile(r"x-ratelimit-(?:limit|remaining)-([\w-]{1,40})", re.ASCII)
_GO_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|h|m|s)")
_GO_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def from_endpoint(document: Mapping[str, Any], now: float) -> Reading:
    """The answer of `wham/usage`."""
    summary = member(document, "rate_limit_reset_credits")
    details = Details(
        now,
        mask_email(text(document.get("email"))),
        _spend_limit(member(document, "spend_control"), now),
        count(summary.get("available_count")),
    )
    main = _bucket(MAIN, None, member(document, "rate_limit"), now)
    return replace(_common(document, main, now), details=details)


def from_event(event: Mapping[str, Any], now: float) -> Reading:
    """A `codex.rate_limits` event."""
    label = event.get("limit_name")
    key = _bucket_id(event.get("metered_limit_name") or label)
    return _common(event, _bucket(key, label, member(event, "rate_limits"), now), now)


def from_headers(headers: Mapping[str, Any], now: float) -> Reading:
    """The headers of an answer from the Codex backend."""
    headers = {key.lower(): value for key, value in headers.items() if key[:2] in ("x-", "X-")}
    is_image = _bucket_id(headers.get("x-codex-active-limit")) == IMAGES
    families = {match[1] for key in headers if (match := _BUCKET_HEADER.fullmatch(key))}
    buckets: list[Bucket] = []
    for family in sorted(families, key=lambda family: (family != MAIN, family)):
        # An image answer puts its own window into the plain headers.
        key = IMAGES if is_image and family == MAIN else _bucket_id(family)
        found = [_header_window(headers, f"x-{family}-{slot}", now) for slot in _SLOTS]
        if windows := by_length([window for window in found if window]):
            buckets.append(Bucket(key, now, windows, label_of(headers.get(f"x-{family}-limit-name"))))
    credits = {
        key: headers.get(f"x-codex-credits-{key.replace('_', '-')}")
        for key in ("has_credits", "unlimited", "balance")
    }
    return Reading(
        name(headers.get("x-codex-plan-type")),
        _by_id(buckets),
        _credits(credits),
        name(headers.get("x-codex-rate-limit-reached-type")),
    )


def from_error(error: Mapping[str, Any], headers: Mapping[str, Any], now: float) -> Reading:
    """An answer's `error` object with its headers. Only one kind says that an allowance is used up."""
    reading = from_headers(headers, now)
    if error.get("type") != "usage_limit_reached":
        return reading
    active = next((value for key, value in headers.items() if key.lower() == "x-codex-active-limit"), None)
    key = _bucket_id(active)
    bucket = reading.buckets.get(key) or Bucket(key, now)
    until = _moment(error.get("resets_at"), error.get("resets_in_seconds"), now)
    length = _seconds(error.get("limit_window_minutes"), 60)
    windows = list(bucket.windows)
    if length and all(window.seconds != length for window in windows):
        windows.append(Window(100, length))
    windows = [
        replace(window, reset_at=until) if window.used_percent >= 100 and not window.reset_at else window
        for window in windows
    ]
    bucket = replace(
        bucket, windows=by_length(windows), limit_reached=True, reached_until=until, partial=True
    )
    return replace(
        reading, plan=name(error.get("plan_type")) or reading.plan, buckets={**reading.buckets, key: bucket}
    )


def from_api_headers(headers: Mapping[str, str], now: float) -> Reading:
    """The `x-ratelimit-*` headers that come with an API key."""
    headers = {key.lower(): value for key, value in headers.items()}
    limits = []
    for kind in sorted({match[1] for key in headers if (match := _RATE_HEADER.fullmatch(key))}):
        limit, remaining = (
            count(headers.get(f"x-ratelimit-{part}-{kind}")) for part in ("limit", "remaining")
        )
        spans = _GO_DURATION.findall(headers.get(f"x-ratelimit-reset-{kind}", "")[:40])
        wait = sum(float(amount) * _GO_UNITS[unit] for amount, unit in spans)
        if limit is not None or remaining is not None:
            limits.append(RateLimit(kind, now, limit, remaining, _moment(None, wait, now)))
    return Reading(rate_limits=tuple(limits))


def mask_email(email: str | None) -> str | None:
    if not email:
        return None
    user, at, domain = email.strip().rpartition("@")
    return label_of(f"{user[:1]}***@{domain}" if at else "***")


def _common(document: Mapping[str, Any], first: Bucket | None, now: float) -> Reading:
    review = member(document, "code_review_rate_limit") or member(document, "code_review_rate_limits")
    buckets = [_bucket("code_review", "Code review", review, now)]
    for extra in objects(document.get("additional_rate_limits")):
        label = extra.get("limit_name")
        key = _bucket_id(extra.get("metered_feature") or label)
        if key != MAIN:
            buckets.append(_bucket(key, label, member(extra, "rate_limit"), now))
    return Reading(
        name(document.get("plan_type")),
        _by_id([first, *buckets]),
        _credits(member(document, "credits")),
        name(member(document, "rate_limit_reached_type").get("type")),
    )


def _by_id(buckets: Iterable[Bucket | None]) -> dict[str, Bucket]:
    return {bucket.id: bucket for bucket in buckets if bucket}


def _bucket_id(value: object) -> str:
    key = re.sub(r"[^a-z0-9]+", "_", (text(value) or MAIN).lower()).strip("_")[:60] or "other"
    if key.startswith("imagegen") or key == "image_gen":
        return IMAGES
    return MAIN if key == "premium" else key


def _bucket(key: str, label: object, limit: Mapping[str, Any], now: float) -> Bucket | None:
    windows = []
    for slot in _SLOTS:
        found = member(limit, f"{slot}_window") or member(limit, slot)
        length = _seconds(found.get("limit_window_seconds"), 1) or _seconds(found.get("window_minutes"), 60)
        reset_at = _moment(found.get("reset_at"), found.get("reset_after_seconds"), now)
        if window := _window(found.get("used_percent"), length, reset_at):
            windows.append(window)
    reached, allowed = flag(limit.get("limit_reached")), flag(limit.get("allowed"))
    if allowed is not None:
        reached = reached or not allowed
    if not windows and reached is None:
        return None
    return Bucket(key, now, by_length(windows), label_of(label), reached)


def _header_window(headers: Mapping[str, Any], prefix: str, now: float) -> Window | None:
    return _window(
        headers.get(f"{prefix}-used-percent"),
        _seconds(headers.get(f"{prefix}-window-minutes"), 60),
        _moment(headers.get(f"{prefix}-reset-at"), headers.get(f"{prefix}-reset-after-seconds"), now),
    )


def _window(used: object, seconds: int | None, reset_at: float | None) -> Window | None:
    percent = number(used)
    # An account with one window gets a second one filled with zeros.
    if percent is None or not (percent or seconds or reset_at):
        return None
    return Window(min(100.0, max(0.0, percent)), seconds, reset_at)


def _credits(credits: Mapping[str, Any]) -> Credits | None:
    has_credits, unlimited = flag(credits.get("has_credits")), flag(credits.get("unlimited"))
    if has_credits is None or unlimited is None:
        return None
    return Credits(has_credits, unlimited, number(credits.get("balance")))


def _spend_limit(control: Mapping[str, Any], now: float) -> SpendLimit | None:
    limit, reached = member(control, "individual_limit"), bool(flag(control.get("reached")))
    if not limit and not reached:
        return None
    reset_at = _moment(limit.get("reset_at"), limit.get("reset_after_seconds"), now)
    return SpendLimit(reached, number(limit.get("used")), number(limit.get("limit")), reset_at)


def moment_of(value: object) -> float | None:
    """Epoch seconds that every platform can show as a date."""
    moment = number(value)
    return moment if moment and 0 < moment < _YEAR_2200 else None


def _moment(at: object, after: object, now: float) -> float | None:
    wait = number(after)
    return moment_of(at) or (moment_of(now + wait) if wait and wait > 0 else None)


def _seconds(value: object, unit: int) -> int | None:
    seconds = (count(value) or 0) * unit
    return seconds if 0 < seconds < _LONGEST_WINDOW else None


def label_of(value: object) -> str | None:
    return one_line(text(value) or "")[:80] or None
