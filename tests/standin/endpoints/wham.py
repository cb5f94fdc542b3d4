"""The Codex account's usage and its banked reset credits."""

import secrets
import time
import uuid
from datetime import UTC, datetime

from ..faults import Status
from ..logins import ACCOUNT
from ..routing import route

BASE = "chatgpt.com/backend-api/wham"


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Wham:
    """`standin.state(Wham)`. Usage comes from `standin.limits`, unless an account has its own here."""

    def __init__(self):
        self.limits = {}  # By account id.
        self.usage = {}  # Members that replace those of the usage answer.
        self.listing = {}  # Likewise for the list of credits.
        self.credits = {}  # By account id.
        self.spent = []  # Credit ids, in order.
        self.keys = {}  # Idempotency keys that completed a reset, with their credits.
        self.moves_quota = True  # False spends the credit and leaves the windows as they were.

    def grant(self, expires_in=20 * 86400, *, account=ACCOUNT, **fields):
        """Give the account a credit and return its id. `expires_in=None` makes one that never expires."""
        credit = {
            "id": f"RateLimitResetCredit_{secrets.token_hex(16)}",
            "reset_type": "codex_rate_limits",
            "status": "available",
            "granted_at": iso(time.time() - 86400),
            "expires_at": None if expires_in is None else iso(time.time() + expires_in),
            "redeem_started_at": None,
            "redeemed_at": None,
            "title": "Full reset",
            "description": "One reset.",
        } | fields
        self.credits.setdefault(account, []).append(credit)
        return credit["id"]

    def available(self, account):
        now = iso(time.time())
        credits = self.credits.get(account, ())
        return [
            each for each in credits if each["status"] == "available" and (each["expires_at"] or "9") > now
        ]


def _state(request):
    wham = request.standin.state(Wham)
    limits = wham.limits.get(request.account, request.standin.limits)
    limits.turn_over()
    return wham, limits


def _window(window):
    return window and {
        "used_percent": window.used_percent,
        "limit_window_seconds": window.minutes * 60,
        "reset_after_seconds": window.reset_after_seconds,
        "reset_at": window.reset_at,
    }


def _rate_limit(allowance):
    if not allowance.primary and not allowance.secondary:
        return None
    return {
        "allowed": not allowance.reached,
        "limit_reached": allowance.reached,
        "primary_window": _window(allowance.primary),
        "secondary_window": _window(allowance.secondary),
    }


def _spend_control(cap):
    if cap is None or not cap.in_usage:
        return {"reached": False, "individual_limit": None}
    percent = round(100 * cap.used / cap.limit)
    limit = {
        "limit": str(cap.limit),
        "used": str(cap.used),
        "remaining": str(cap.limit - cap.used),
        "used_percent": percent,
        "remaining_percent": 100 - percent,
        "reset_after_seconds": int(cap.reset_at - time.time()),
        "reset_at": cap.reset_at,
    }
    return {"reached": cap.used >= cap.limit, "individual_limit": limit}


@route("GET", "chatgpt.com/backend-api/accounts/{account}/spend-controls/current-user/monthly-usage")
async def monthly_usage(request):
    _, limits = _state(request)
    if request.match["account"] != request.account:
        raise Status(403, {"detail": "Forbidden"})
    if limits.cap is None:
        raise Status(404, {"detail": "Current user monthly cap is not available."})
    effective = {"limit": limits.cap.limit, "enforcement_mode": "HARD_CAP"}
    return {"effective_monthly_limit": effective, "current_month_usage": limits.cap.used}


@route("GET", f"{BASE}/usage")
async def usage(request):
    wham, limits = _state(request)
    sides = [
        {"limit_name": side.name, "metered_feature": side.id, "rate_limit": _rate_limit(side)}
        for side in limits.sides.values()
    ]
    return {
        "user_id": "user-invented",
        "account_id": request.account,
        "email": "dev@example.test",
        "plan_type": limits.plan,
        "rate_limit": _rate_limit(limits),
        "code_review_rate_limit": None,
        "additional_rate_limits": sides or None,
        "credits": {
            "has_credits": limits.balance is not None,
            "unlimited": False,
            "overage_limit_reached": False,
            "balance": limits.balance or "0",
        },
        "spend_control": _spend_control(limits.cap),
        "rate_limit_reached_type": {"type": "rate_limit_reached"} if limits.reached else None,
        "promo": None,
        "rate_limit_reset_credits": {
            "available_count": len(wham.available(request.account)),
            "applicable_available_count": 0,
        },
    } | wham.usage


@route("GET", f"{BASE}/rate-limit-reset-credits")
async def reset_credits(request):
    wham, _ = _state(request)
    credits = wham.credits.get(request.account, [])
    count = len(wham.available(request.account))
    return {"credits": credits, "available_count": count, "total_earned_count": 0} | wham.listing


@route("POST", f"{BASE}/rate-limit-reset-credits/consume")
async def consume(request):
    wham, limits = _state(request)
    if request.headers.get("Content-Type", "").partition(";")[0] != "application/json":
        raise Status(415, {"detail": "The body must be JSON"})
    try:
        key = uuid.UUID(request.body["redeem_request_id"])
    except KeyError, TypeError, ValueError, AttributeError:
        raise Status(400, {"detail": "redeem_request_id must be a UUID"}) from None
    if key in wham.keys:
        return {"code": "already_redeemed"}
    wanted = request.body.get("credit_id")
    # As the service does, this picks a credit when none is named.
    credit = next((each for each in wham.available(request.account) if wanted in (None, each["id"])), None)
    if credit is None:
        return {"code": "no_credit"}
    used = [window for window in (limits.primary, limits.secondary) if window and window.used_percent]
    if not used:
        return {"code": "nothing_to_reset", "windows_reset": 0}
    credit |= {"status": "redeemed", "redeemed_at": iso(time.time())}
    wham.spent.append(credit["id"])
    wham.keys[key] = credit["id"]
    for window in used if wham.moves_quota else ():
        window.used_percent, window.reset_at = 0, int(time.time()) + window.minutes * 60
    return {"code": "reset", "windows_reset": len(used)}
