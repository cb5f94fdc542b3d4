import pytest

from pitap.features.quota.model import MAIN, Bucket, Details, Reading, SpendLimit, Window
from pitap.features.resets.attempts import Attempt, Records
from pitap.features.resets.judging import reset_would_lift, why_useless
from pitap.features.resets.model import parse_listing
from pitap.features.resets.plans import Situation
from pitap.features.resets.wording import headline
from pitap.util.errors import PitapError
from tests.standin.endpoints.wham import iso

NOW = 1_800_000_000
WEEK = 604_800


def reading(weekly_used, elapsed=0.5, short_used=0, reached=None, wait=7200, **fields):
    windows = (Window(short_used, 18000, NOW + wait), Window(weekly_used, WEEK, NOW + WEEK * (1 - elapsed)))
    return Reading(buckets={MAIN: Bucket(MAIN, NOW, windows, limit_reached=reached)}, **fields)


def credit(name, expires_in, granted=0, **fields):
    times = {"expires_at": expires_in and iso(NOW + expires_in), "granted_at": iso(NOW - 9999 + granted)}
    return {"id": name, "status": "available", "reset_type": "codex_rate_limits"} | times | fields


def listing(*credits, **fields):
    return parse_listing({"credits": list(credits), "available_count": len(credits)} | fields, NOW)


def fates(credits, quota=None, mode="always", attempted=(), armed=None):
    plans = Situation(credits, quota, Records(armed), mode, attempted, 0, NOW).plans()
    return [(plan.credit.id, plan.fate, plan.at and plan.at - NOW) for plan in plans]


@pytest.mark.parametrize(
    ("quota", "useful"),
    [
        (reading(50), True),
        (reading(49), False),
        (reading(10, short_used=95), False),
        (reading(10, short_used=100), True),
        (reading(10, elapsed=0.8, short_used=100, wait=180), False),
        (reading(10, elapsed=0.8, short_used=100, wait=7200), False),
        (reading(49, short_used=100, wait=180), False),
        (reading(90, short_used=100, wait=180), True),
        (reading(10, short_used=99, reached=True), True),
        (reading(90, reached=True, reached_type="workspace_member_usage_limit_reached"), False),
        (reading(90, details=Details(NOW, spend_limit=SpendLimit(True))).with_cap_as_window(), False),
        (
            reading(
                10, details=Details(NOW, spend_limit=SpendLimit(False, used_percent=99))
            ).with_cap_as_window(),
            False,
        ),
        (reading(0, elapsed=0), False),
        (Reading(), False),
        (None, False),
    ],
)
def test_a_reset_is_useful_at_a_limit_or_ahead_of_the_longest_windows_pace(quota, useful):
    assert (why_useless(quota, NOW) is None) == useful


def test_an_armed_credit_waits_out_a_workspace_cap_and_a_limit_about_to_lift():
    assert reset_would_lift(reading(100, short_used=100, wait=180, reached_type="rate_limit_reached"), NOW)
    assert not reset_would_lift(reading(5, short_used=100, wait=180), NOW)
    assert not reset_would_lift(
        reading(5, reached=True, reached_type="workspace_member_credits_depleted"), NOW
    )


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (reading(0), "The limits were reset, and the credit is spent."),
        (reading(0, short_used=100), "The credit is spent, but the 5h window is still full."),
        (reading(40), "The credit is spent, but the weekly window has not moved."),
        (reading(40, short_used=100), "The credit is spent, but the quota has not moved."),
        (None, "The credit is spent, but the quota could not be read to confirm the reset."),
    ],
)
def test_the_headline_goes_by_the_quota_afterwards(after, said):
    before = reading(40, short_used=100).windows
    assert (
        headline(Attempt("key", "a", "manual", NOW, "reset", before=before, after=after and after.windows))
        == said
    )


def test_each_credit_has_a_fate_in_order_of_expiry_then_grant():
    credits = listing(
        credit("lasting", None),
        credit("twin", 5000, granted=1),
        credit("first", 5000),
        credit("close", 5300),
        credit("tried", 9000),
        credit("odd", 9100, reset_type="other"),
        credit("used", 9200, status="something_new"),
        credit("gone", -1),
    )
    assert fates(credits, attempted={"tried"}) == [
        ("gone", "unavailable", None),
        ("first", "redeem", 4400),
        ("twin", "expire", None),
        ("close", "redeem", 5000),
        ("tried", "blocked", None),
        ("odd", "expire", None),
        ("used", "unavailable", None),
        ("lasting", "keep", None),
    ]


def test_the_setting_and_the_quota_decide():
    one = listing(credit("a", 5000))
    assert fates(one, reading(10), "useful") == [("a", "skip", 4400)]
    assert fates(one, reading(60), "useful") == [("a", "redeem", 4400)]
    assert fates(one, reading(60), "off") == [("a", "expire", None)]
    assert fates(one, mode="off", armed="a") == [("a", "armed", None)]
    assert fates(listing(credit("a", 5000), applicable_available_count=0)) == [("a", "expire", None)]


def test_an_id_may_be_shortened_only_to_a_long_and_unique_ending():
    credits = listing(credit("one_1abcdef", 1), credit("two_2abcdef", 2))
    assert credits.find(" 1ABCDEF").id == "one_1abcdef"
    for wanted in ("abcdef", "", "three"):
        with pytest.raises(PitapError, match="no single reset credit"):
            credits.find(wanted)
    with pytest.raises(PitapError):
        listing(credit("one_1abcdef", 1)).find("f")
