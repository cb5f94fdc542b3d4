"""The ways in which the service spells side allowances and credit caps."""

import pytest

from pitap.features.quota.caps import from_monthly_usage
from pitap.features.quota.merging import attribute, combine, merge
from pitap.features.quota.model import MAIN, Reading
from pitap.features.quota.sources import from_endpoint, from_error, from_event, from_headers

NOW = 1_800_000_000
MODEL = "gpt-9-otter"


def weekly(used, left=280_000):
    return {"primary": {"used_percent": used, "window_minutes": 10080, "reset_after_seconds": left}}


def family(name, used):
    members = {"used-percent": used, "window-minutes": 10080, "reset-after-seconds": 520_000}
    return {f"x-{name}-primary-{key}": str(value) for key, value in members.items()}


def after(known, new, model=None):
    return merge(attribute(new, known, model), known, NOW + 10)


def used(reading):
    return {key: [window.used_percent for window in each.windows] for key, each in reading.buckets.items()}


SIDE = {"limit_name": "GPT-9-Otter", "metered_feature": "codex_otter", "rate_limit": weekly(87, 520_000)}
KNOWN = from_endpoint({"plan_type": "pro", "rate_limit": weekly(25), "additional_rate_limits": [SIDE]}, NOW)
SIDE_NOW = weekly(88, 520_000)


@pytest.mark.parametrize(
    "headers",
    [
        {"x-codex-active-limit": "codex_otter"} | family("codex", 88) | family("codex-otter", 88),
        {"X-Codex-Active-Limit": "codex-otter"} | family("codex", 88),
        {"x-codex-active-limit": "otter"} | family("codex", 88) | family("codex-otter", 88),
        family("codex-additional-gpt-9-otter", 88),
        family("codex", 88),
    ],
)
def test_headers_of_a_side_model_move_only_its_allowance(headers):
    reading = after(KNOWN, from_headers(headers, NOW + 1), MODEL)
    assert used(reading) == {MAIN: [25], "codex_otter": [88]}
    assert reading.allowance(MODEL).id == "codex_otter"
    assert reading.allowance("gpt-9").id == MAIN


@pytest.mark.parametrize(
    "event",
    [
        {"metered_limit_name": "codex_otter", "rate_limits": SIDE_NOW},
        {"limit_name": "GPT-9-Otter", "rate_limits": SIDE_NOW},
        {"meteredLimitName": "codex_otter", "rateLimit": SIDE_NOW},
        {"rate_limits": SIDE_NOW, "additional_rate_limits": {"GPT-9-Otter": SIDE_NOW}},
        {"rate_limits": weekly(25), "additional_rate_limits": {"GPT-9-Otter": SIDE_NOW}},
        {"rate_limits": weekly(25), "additional_rate_limits": [SIDE | {"rate_limit": SIDE_NOW}]},
        {"rate_limits": SIDE_NOW},
    ],
)
def test_frames_of_a_side_model_move_only_its_allowance(event):
    assert used(after(KNOWN, from_event(event, NOW + 1), MODEL)) == {MAIN: [25], "codex_otter": [88]}


@pytest.mark.parametrize("headers", [{}, {"x-codex-active-limit": "codex_otter"}])
def test_a_side_models_limit_error_does_not_reach_the_main_limit(headers):
    reading = after(KNOWN, from_error({"type": "usage_limit_reached"}, headers, NOW + 1), MODEL)
    assert reading.allowance(MODEL).reached
    assert not reading.reached


@pytest.mark.parametrize(
    "document",
    [
        {"spend_control": {"individual_limit": {"limit": "12000", "used": "1800", "used_percent": 15}}},
        {"spendControl": {"individualLimit": {"remainingPercent": 85}}},
        {"individual_limit": {"limit": 12000, "remaining": 10200}},
        {"rate_limit": {"individual_limit": {"limit": 12000, "used": 1800}}},
    ],
)
def test_a_credit_cap_is_a_monthly_window_that_outlives_traffic(document):
    reading = from_endpoint({"plan_type": "business"} | document, NOW)
    assert [(window.label, window.left_percent) for window in reading.windows] == [("monthly", 85)]
    assert used(after(reading, from_event({"rate_limits": weekly(3)}, NOW + 1))) == {MAIN: [3, 15]}
    assert not after(reading, from_endpoint({"plan_type": "business"}, NOW + 1)).windows


def test_a_cap_that_is_not_enforced_is_no_gauge():
    document = {
        "effective_monthly_limit": {"limit": 10, "enforcement_mode": "none"},
        "current_month_usage": 9,
    }
    assert from_monthly_usage(document) is None


def test_the_newer_cap_wins_between_two_processes():
    older = from_endpoint({"individual_limit": {"used_percent": 15}}, NOW)
    newer = from_endpoint({"individual_limit": {"used_percent": 98}}, NOW + 1)
    for own, stored in ((older, newer), (newer, older), (Reading(), newer)):
        assert used(combine(own, stored, NOW + 2)) == {MAIN: [98]}
