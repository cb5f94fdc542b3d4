"""Readings from the four sources: the usage endpoint, response headers, stream events and limit errors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pitap.features.quota import caps, spellings
from pitap.features.quota.model import MAIN, Bucket, Details, RateLimit, Reading, Window, by_length
from pitap.features.quota.spellings import bucket_id, part, value
from pitap.util.fields import count, name, objects, text

_BUCKET_HEADER = re.compile(r"x-(.+)-(?:primary|secondary)-used-percent")
_RATE_HEADER = re.compile(r"x-ratelimit-(?:limit|remaining)-([\w-]{1,40})", re.ASCII)
_GO_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|h|m|s)")
_GO_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# Accounts have a handful. Any beyond this are ignored.
_MOST_BUCKETS = 50


def from_endpoint(document: Mapping[str, Any], now: float) -> Reading:
    """The answer of `wham/usage`."""
    details = Details(
        at=now,
        masked_email=mask_email(text(document.get("email"))),
        spend_limit=caps.from_usage(document, now),
        reset_credits=count(value(part(document, "rate_limit_reset_credits"), "available_count")),
    )
    main = spellings.bucket(MAIN, None, part(document, "rate_limit", "rate_limits"), now)
    reading = _reading(document, [main, *_side_buckets(document, now)])
    return replace(reading, details=details).with_cap_as_window()


def from_event(event: Mapping[str, Any], now: float) -> Reading:
    """A `codex.rate_limits` event. Its `rate_limits` are those of the bucket that meters the turn."""
    label = value(event, "limit_name")
    metered_by = bucket_id(value(event, "metered_limit_name")) or bucket_id(label)
    sides = _side_buckets(event, now)
    first = spellings.bucket(metered_by or MAIN, label, part(event, "rate_limits", "rate_limit"), now)
    repeated = _repeated_side(first, sides) if first and metered_by != MAIN else None
    if first and repeated:
        sides.remove(repeated)
        first = replace(first, name=repeated.name) if metered_by else repeated
    reading = replace(_reading(event, [first, *sides]), metered_by=metered_by)
    return reading if reading.main else replace(reading, reached_type=None)


def from_headers(headers: Mapping[str, Any], now: float) -> Reading:
    """The headers of an answer from the Codex backend.

    The plain `x-codex-primary-*` family describes the bucket that `x-codex-active-limit` names.
    """
    headers = {key.lower(): said for key, said in headers.items() if key[:2] in ("x-", "X-")}
    metered_by = bucket_id(headers.get("x-codex-active-limit"))
    families = {match[1] for match in map(_BUCKET_HEADER.fullmatch, headers) if match}
    named = sorted(families - {MAIN})[:_MOST_BUCKETS]
    buckets = _by_id(_header_bucket(headers, family, bucket_id(family) or MAIN, now) for family in named)
    if metered_by and metered_by != MAIN:
        own_family = Reading(buckets=buckets).side({metered_by.removeprefix("codex_")})
        metered_by = own_family.id if own_family else metered_by
    buckets = _by_id([_header_bucket(headers, MAIN, metered_by or MAIN, now)]) | buckets
    reached_type = None
    if metered_by in (None, MAIN):
        reached_type = name(headers.get("x-codex-rate-limit-reached-type"))
    return Reading(
        plan=name(headers.get("x-codex-plan-type")),
        buckets=buckets,
        credits=spellings.credits(_members(headers, "x-codex-credits-")),
        reached_type=reached_type,
        metered_by=metered_by,
    )


def from_error(error: Mapping[str, Any], headers: Mapping[str, Any], now: float) -> Reading:
    """An answer's `error` object with its headers. Only one kind says that an allowance is used up."""
    reading = from_headers(headers, now)
    if error.get("type") != "usage_limit_reached":
        return reading
    key = reading.metered_by or MAIN
    bucket = reading.buckets.get(key) or Bucket(key, now)
    until = spellings.reset_time(error, now)
    length = spellings.seconds(error.get("limit_window_minutes"), 60)
    windows = list(bucket.windows)
    if length and all(window.seconds != length for window in windows):
        windows.append(Window(100, length))
    for index, window in enumerate(windows):
        if window.used_percent >= 100 and not window.reset_at:
            windows[index] = replace(window, reset_at=until)
    bucket = replace(
        bucket, windows=by_length(windows), limit_reached=True, reached_until=until, partial=True
    )
    plan = name(error.get("plan_type")) or reading.plan
    return replace(reading, plan=plan, buckets={**reading.buckets, key: bucket})


def from_api_headers(headers: Mapping[str, str], now: float) -> Reading:
    """The `x-ratelimit-*` headers that come with an API key."""
    headers = {key.lower(): said for key, said in headers.items()}
    limits = []
    for kind in sorted({match[1] for match in map(_RATE_HEADER.fullmatch, headers) if match}):
        limit = count(headers.get(f"x-ratelimit-limit-{kind}"))
        remaining = count(headers.get(f"x-ratelimit-remaining-{kind}"))
        spans = _GO_DURATION.findall(headers.get(f"x-ratelimit-reset-{kind}", "")[:40])
        wait = sum(float(amount) * _GO_UNITS[unit] for amount, unit in spans)
        if limit is not None or remaining is not None:
            limits.append(RateLimit(kind, now, limit, remaining, spellings.moment_after(wait, now)))
    return Reading(rate_limits=tuple(limits))


def mask_email(email: str | None) -> str | None:
    if not email:
        return None
    user, at, domain = email.strip().rpartition("@")
    if not at:
        return "***"
    return spellings.label_of(f"{user[:1]}***@{domain}")


def _reading(document: Mapping[str, Any], buckets: Iterable[Bucket | None]) -> Reading:
    """What the endpoint's answer and an event have in common."""
    cause = value(document, "rate_limit_reached_type")
    return Reading(
        plan=name(value(document, "plan_type")),
        buckets=_by_id(buckets),
        credits=spellings.credits(part(document, "credits")),
        reached_type=name(value(cause, "type") or cause),
    )


def _side_buckets(document: Mapping[str, Any], now: float) -> list[Bucket]:
    """The further buckets: a list at the endpoint, and an object keyed by name in events."""
    review = part(document, "code_review_rate_limit", "code_review_rate_limits")
    buckets = [spellings.bucket("code_review", "Code review", review, now)]
    additional = value(document, "additional_rate_limits")
    entries: list[tuple[object, object]] = [(None, entry) for entry in objects(additional)]
    if isinstance(additional, dict):
        entries = list(additional.items())
    for listed_as, entry in entries[:_MOST_BUCKETS]:
        label = value(entry, "limit_name", "name") or listed_as
        key = bucket_id(value(entry, "metered_feature", "limit_id")) or bucket_id(label)
        if key and key != MAIN:
            buckets.append(spellings.bucket(key, label, part(entry, "rate_limit") or entry, now))
    return [bucket for bucket in buckets if bucket]


def _repeated_side(first: Bucket, sides: list[Bucket]) -> Bucket | None:
    """The side allowance that an event's `rate_limits` only repeat."""
    for side in sides:
        if first.is_side and first.aliases & side.aliases:
            return side
        if first.windows and first.windows == side.windows:
            return side
    return None


def _header_bucket(headers: Mapping[str, Any], family: str, key: str, now: float) -> Bucket | None:
    limit = _members(headers, f"x-{family}-")
    for slot in ("primary", "secondary"):
        limit[slot] = _members(headers, f"x-{family}-{slot}-")
    return spellings.bucket(key, limit.get("limit_name"), limit, now)


def _members(headers: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The headers with a prefix, as the members of an object: `used-percent` becomes `used_percent`."""
    return {
        key.removeprefix(prefix).replace("-", "_"): said
        for key, said in headers.items()
        if key.startswith(prefix)
    }


def _by_id(buckets: Iterable[Bucket | None]) -> dict[str, Bucket]:
    return {bucket.id: bucket for bucket in buckets if bucket}
