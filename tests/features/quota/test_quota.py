import copy
import json
from functools import reduce

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.app.tiers import catalog
from pitap.features.quota import view as quota_view
from pitap.features.quota.merging import attribute, merge
from pitap.features.quota.model import IMAGES, MAIN, Reading, Window, window_label
from pitap.features.quota.sources import from_api_headers, from_endpoint, from_error, from_event, from_headers
from pitap.features.quota.wording import compact, format_percent
from pitap.features.resets import view as reset_view
from pitap.features.resets import wording
from pitap.features.resets.attempts import Records
from pitap.features.resets.model import parse_listing
from pitap.features.resets.plans import Situation
from pitap.util.render import render

NOW = 1_800_000_000
WEEK = 604_800


def window(used, seconds=18000, left=7200):
    return {
        "used_percent": used,
        "limit_window_seconds": seconds,
        "reset_after_seconds": left,
        "reset_at": NOW + left,
    }


def limit(*windows, reached=False):
    primary, secondary = (*windows, None)[:2]
    return {
        "allowed": not reached,
        "limit_reached": reached,
        "primary_window": primary,
        "secondary_window": secondary,
    }


USAGE = {
    "email": "dev@example.com",
    "plan_type": "plus",
    "rate_limit": limit(window(35), window(12, WEEK, 400_000)),
    "code_review_rate_limit": limit(window(3, WEEK)),
    "additional_rate_limits": [
        {"limit_name": "Spark", "metered_feature": "codex_bengalfox", "rate_limit": limit(window(0, WEEK))}
    ],
    "credits": {"has_credits": True, "unlimited": False, "balance": "12.50"},
    "spend_control": {
        "reached": False,
        "individual_limit": {"limit": "100", "used": "7", "reset_at": NOW + 99},
    },
    "rate_limit_reached_type": {"type": "rate_limit_reached"},
    "rate_limit_reset_credits": {"available_count": 1},
}
FRAME = {
    "plan_type": "pro",
    "limit_name": None,
    "rate_limits": {
        "allowed": True,
        "limit_reached": False,
        "primary": {"used_percent": 41, "window_minutes": 10080, "reset_at": NOW + 300_000},
        "secondary": None,
    },
    "credits": {"has_credits": False, "unlimited": False, "balance": None},
}
HEADERS = {
    "x-codex-active-limit": "premium",
    "x-codex-primary-used-percent": "41.5",
    "x-codex-primary-window-minutes": "10080",
    "x-codex-primary-reset-at": "",
    "x-codex-primary-reset-after-seconds": "0",
    "x-codex-secondary-used-percent": "0",
    "x-codex-secondary-window-minutes": "0",
    "x-codex-secondary-reset-at": "",
    "X-Codex-Credits-Has-Credits": "True",
    "x-codex-credits-unlimited": "0",
    "x-codex-bengalfox-primary-used-percent": "5",
    "x-codex-bengalfox-primary-window-minutes": "300",
}
ERROR = {
    "type": "usage_limit_reached",
    "plan_type": "plus",
    "resets_at": NOW + 900,
    "limit_window_minutes": 300,
}
LISTING = {
    "credits": [
        {
            "id": "credit-1",
            "reset_type": "codex_rate_limits",
            "status": "available",
            "title": "Full reset",
            "granted_at": "2027-01-01T10:00:00.123456Z",
            "expires_at": "2027-01-31T10:00:00Z",
        }
    ],
    "available_count": 1,
    "applicable_available_count": 1,
}
CATALOG = {
    "models": [
        {
            "slug": "m",
            "visibility": "list",
            "priority": 1,
            "service_tiers": [{"id": "priority"}],
            "support_verbosity": True,
        }
    ]
}


def merged(*readings):
    return reduce(lambda older, newer: merge(attribute(newer, older), older, NOW + 1000), readings, Reading())


def footer(reading, now=NOW):
    return " · ".join(part.text for part in compact(reading.main, now))


@pytest.mark.parametrize(
    ("seconds", "label"),
    [
        (18000, "5h"),
        (17940, "5h"),
        (86400, "daily"),
        (WEEK, "weekly"),
        (2_678_400, "monthly"),
        (31_536_000, "annual"),
        (10800, "3h"),
        (5400, "90m"),
        (2 * WEEK, "14d"),
        (None, "window"),
    ],
)
def test_a_window_is_labelled_by_its_length(seconds, label):
    assert window_label(seconds) == label


def test_the_endpoint_gives_every_bucket():
    reading = from_endpoint(USAGE, NOW)
    assert (
        footer(reading)
        == "5h 65% left, resets in 2h 0m · weekly 88% left, resets in 4d 15h · monthly 93% left, resets in 1m"
    )
    assert {key: bucket.name for key, bucket in reading.buckets.items()} == {
        MAIN: None,
        "code_review": "Code review",
        "codex_bengalfox": "Spark",
    }
    assert (reading.details.masked_email, reading.details.reset_credits) == ("d***@example.com", 1)
    assert (reading.credits.balance, reading.details.spend_limit.used) == (12.5, 7)


def test_a_weekly_first_window_with_no_second_is_one_weekly_window():
    assert (
        footer(from_endpoint({"rate_limit": limit(window(35, WEEK))}, NOW))
        == "weekly 65% left, resets in 2h 0m"
    )
    assert (
        footer(merged(from_endpoint(USAGE, NOW), from_event(FRAME, NOW)))
        == "weekly 59% left, resets in 3d 11h · monthly 93% left, resets in 1m"
    )


def test_headers_drop_the_zero_filled_window_and_an_empty_reset_is_unknown():
    reading = from_headers(HEADERS, NOW)
    assert reading.windows == (Window(41.5, WEEK, None),)
    assert reading.buckets["codex_bengalfox"].windows == (Window(5, 18000, None),)
    assert reading.credits.has_credits


@pytest.mark.parametrize(("active", "family"), [("imagegen_premium", "codex"), ("image_gen", "image-gen")])
def test_the_image_allowance_never_touches_the_text_allowance(active, family):
    headers = {
        "x-codex-active-limit": active,
        f"x-{family}-primary-used-percent": "100",
        f"x-{family}-primary-window-minutes": "1440",
    }
    text = from_endpoint(USAGE, NOW)
    reading = merged(text, from_error({"type": "usage_limit_reached"}, headers, NOW + 1))
    assert reading.main == text.main
    assert reading.buckets[IMAGES].reached
    assert merged(reading, from_endpoint(USAGE, NOW + 2)).buckets[IMAGES].windows[0].label == "daily"


def test_a_limit_error_fills_one_window_and_keeps_the_other():
    reading = merged(from_endpoint(USAGE, NOW), from_error(ERROR, {}, NOW))
    assert (
        footer(reading) == "5h limit reached, resets in 15m · weekly 88% left, resets in 4d 15h · "
        "monthly 93% left, resets in 1m"
    )
    assert (
        footer(from_error(ERROR | {"limit_window_minutes": None}, {}, NOW)) == "limit reached, resets in 15m"
    )
    assert not merged(reading, from_headers(HEADERS, NOW + 1)).reached


@pytest.mark.parametrize(
    "error", [{"type": "usage_not_included"}, {"code": "usage_limit_reached"}, {"code": "slow_down"}]
)
def test_other_errors_are_not_a_reached_limit(error):
    assert not from_error(error, HEADERS, NOW).reached


def test_the_services_word_beats_the_percentage():
    assert footer(from_endpoint({"rate_limit": limit(window(100))}, NOW)) == "5h 0% left, resets in 2h 0m"
    assert (
        footer(from_endpoint({"rate_limit": limit(window(97, left=-5), reached=True)}, NOW))
        == "limit reached · 5h 3% left"
    )


def test_a_limit_error_blames_only_the_window_whose_reset_it_names():
    before = from_endpoint({"rate_limit": limit(window(35), window(60, WEEK, 400_000))}, NOW)

    def after(wait):
        error = {"type": "usage_limit_reached", "resets_in_seconds": wait}
        return footer(merged(before, from_error(error, {}, NOW)))

    assert after(7201) == "5h limit reached, resets in 2h 0m · weekly 40% left, resets in 4d 15h"
    assert (
        after(900)
        == "limit reached, resets in 15m · 5h 65% left, resets in 2h 0m · weekly 40% left, resets in 4d 15h"
    )


def test_a_window_that_has_reset_since_is_unknown():
    reading = from_endpoint(USAGE, NOW)
    assert footer(reading, NOW + 7201).startswith("5h has reset · weekly 88% left")
    assert not reading.is_fresh(NOW + 7201, WEEK)


def test_a_slow_answer_does_not_replace_a_later_frame():
    reading = merged(from_event(FRAME, NOW + 5), from_endpoint(USAGE, NOW))
    assert reading.windows[0].used_percent == 41
    assert reading.details.reset_credits == 1


def test_api_key_limits():
    headers = {
        "x-ratelimit-limit-tokens": "200",
        "x-ratelimit-remaining-tokens": "0",
        "x-ratelimit-reset-tokens": "6m0.5s",
        "X-RateLimit-Remaining-Images": "3",
        "x-ratelimit-reset-images": "250ms",
    }
    found = [
        (each.name, each.remaining, each.limit, each.reset_at - NOW)
        for each in from_api_headers(headers, NOW).rate_limits
    ]
    assert found == [("images", 3, None, 0.25), ("tokens", 0, 200, 360.5)]


def test_rounding_never_claims_all_or_nothing():
    assert [format_percent(each) for each in (0, 0.3, 64.6, 99.7, 100)] == ["0%", "<1%", "65%", "99%", "100%"]
    assert [quota_view.bar(each, 4).plain for each in (0, 1, 99, 100)] == ["░░░░", "█░░░", "███░", "████"]


ABSENT = object()
ODD = st.sampled_from(
    [
        ABSENT,
        None,
        True,
        0,
        -1,
        1e308,
        float("nan"),
        10**400,
        10**14,
        "",
        "nan",
        "\x1b]0;x\x07\ud800",
        "0001-01-01T00:00:00+23:00",
        "9999-12-31T23:59:59Z",
        [],
        [None, {}],
        {},
    ]
)


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def damage(document, path, value):
    parent = reduce(lambda node, key: node[key], path[:-1], document)
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = copy.deepcopy(value)


@st.composite
def damaged(draw, document):
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 4))):
        if paths := list(places(document)):
            damage(document, draw(st.sampled_from(paths)), draw(ODD))
    return document


@given(*map(damaged, (USAGE, FRAME, HEADERS, ERROR, LISTING)))
def test_any_field_may_be_null_absent_or_of_another_kind(usage, frame, headers, error, credits):
    readings = [from_endpoint(usage, NOW), from_event(frame, NOW), from_error(error, headers, NOW)]
    listing = parse_listing(credits, NOW)
    for reading in (*readings, merged(*readings)):
        assert msgspec.json.decode(msgspec.json.encode(reading), type=Reading) == reading
        assert all(0 <= each.left_percent <= 100 for each in reading.windows)
        plans = Situation(listing, reading, Records(), "useful", (), 0, NOW).plans()
        page = render(quota_view.buckets(reading, NOW, {})) + render(reset_view.listing(plans, [], NOW))
        page += "".join(wording.question(credit, reading, Records(), NOW) for credit in listing.credits)
        assert "\x1b" not in page
    json.dumps(msgspec.to_builtins(listing), allow_nan=False)


@given(damaged(CATALOG))
def test_any_field_of_the_catalog_may_be_damaged(document):
    live = catalog.LiveCatalog(NOW, "1.0.0", catalog.parse(document))
    assert msgspec.json.decode(msgspec.json.encode(live), type=catalog.LiveCatalog) == live
    assert live.default_model in (None, *(model.slug for model in live.models))
    assert live.capabilities().keys() <= {model.slug for model in live.models}
