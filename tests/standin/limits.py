"""The account's allowance, as the headers and the frame that report it."""

import time
from dataclasses import dataclass, field

from .faults import Status


@dataclass
class Window:
    used_percent: float
    minutes: int
    reset_at: int | None

    @property
    def reset_after_seconds(self):
        return max(0, int((self.reset_at or 0) - time.time()))


def _window(used_percent, minutes, seconds_left):
    return field(default_factory=lambda: Window(used_percent, minutes, int(time.time()) + seconds_left))


def _is_full(allowance):
    return any(window and window.used_percent >= 100 for window in (allowance.primary, allowance.secondary))


def _window_headers(family, allowance):
    headers = {}
    for slot in ("primary", "secondary"):
        window = getattr(allowance, slot) or Window(0, 0, None)  # A missing window is sent as zeros.
        headers |= {
            f"x-{family}-{slot}-used-percent": str(window.used_percent),
            f"x-{family}-{slot}-window-minutes": str(window.minutes),
            f"x-{family}-{slot}-reset-at": str(window.reset_at or ""),
            f"x-{family}-{slot}-reset-after-seconds": str(window.reset_after_seconds),
        }
    return headers


def _frame_limits(allowance):
    def describe(window):
        return window and {
            "used_percent": window.used_percent,
            "window_minutes": window.minutes,
            "reset_after_seconds": window.reset_after_seconds,
            "reset_at": window.reset_at,
        }

    return {
        "allowed": not allowance.reached,
        "limit_reached": allowance.reached,
        "primary": describe(allowance.primary),
        "secondary": describe(allowance.secondary),
    }


@dataclass
class SideAllowance:
    """A model's own allowance. The plain headers and `rate_limits` of its turns describe this one."""

    id: str = "codex_otter"
    name: str = "Side Model"
    primary: Window | None = _window(14, 300, 8000)  # noqa: RUF009
    secondary: Window | None = _window(88, 10080, 520_000)  # noqa: RUF009

    reached = property(_is_full)


@dataclass
class MonthlyCap:
    """A workspace's cap on a member's credits. No header or frame reports it."""

    used: float
    limit: float = 12000
    reset_at: int = field(default_factory=lambda: int(time.time()) + 800_000)
    in_usage: bool = True  # False leaves it to the `monthly-usage` endpoint.


@dataclass
class Limits:
    plan: str = "plus"
    primary: Window | None = _window(35, 300, 7200)  # noqa: RUF009
    secondary: Window | None = _window(12, 10080, 400_000)  # noqa: RUF009
    balance: str | None = None  # Purchased credits.
    reported: bool = True  # False leaves the headers and the frame out.
    sides: dict[str, SideAllowance] = field(default_factory=dict)  # By model.
    cap: MonthlyCap | None = None
    enforced: bool = False  # True refuses turns at a full window, and resets a window when its time comes.

    reached = property(_is_full)

    def use_up(self, resets_in=7200):
        """Fill the short window, and refuse turns until it resets."""
        self.primary = Window(100, 300, int(time.time() + resets_in))
        self.enforced = True

    def turn_over(self):
        for window in (self.primary, self.secondary):
            if self.enforced and window and window.reset_at and window.reset_at <= time.time():
                window.used_percent = 0
                window.reset_at = int(time.time()) + window.minutes * 60

    def refusal(self, model):
        """The answer to a turn whose allowance is used up, unless purchased credits pay for it."""
        self.turn_over()
        allowance = self.sides.get(model, self)
        if not self.enforced or not allowance.reached or self.balance is not None:
            return None
        full = [
            each for each in (allowance.primary, allowance.secondary) if each and each.used_percent >= 100
        ]
        error = {
            "type": "usage_limit_reached",
            "message": "The usage limit has been reached",
            "plan_type": self.plan,
            "resets_at": full[-1].reset_at,
            "resets_in_seconds": full[-1].reset_after_seconds,
        }
        return Status(429, {"error": error}, self.codex_headers(model))

    def codex_headers(self, model=None):
        side = self.sides.get(model)
        headers = {
            "x-codex-plan-type": self.plan,
            "x-codex-active-limit": side.id if side else "premium",
            "x-codex-credits-has-credits": str(self.balance is not None),
            "x-codex-credits-unlimited": "False",
            "x-codex-credits-balance": self.balance or "",
        }
        headers |= _window_headers("codex", side or self)
        for other in self.sides.values():
            family = other.id.replace("_", "-")
            headers |= _window_headers(family, other) | {f"x-{family}-limit-name": other.name}
        return headers if self.reported else {}

    def api_headers(self):
        headers = {
            "x-ratelimit-limit-requests": "5000",
            "x-ratelimit-remaining-requests": "4999",
            "x-ratelimit-reset-requests": "12ms",
            "x-ratelimit-limit-tokens": "2000000",
            "x-ratelimit-remaining-tokens": "1500000",
            "x-ratelimit-reset-tokens": "6m0s",
        }
        return headers if self.reported else {}

    def frame(self, model=None):
        side = self.sides.get(model)
        frame = {
            "type": "codex.rate_limits",
            "plan_type": self.plan,
            "rate_limits": _frame_limits(side or self),
            "code_review_rate_limits": None,
            "additional_rate_limits": {each.name: _frame_limits(each) for each in self.sides.values()}
            or None,
            "credits": {"has_credits": self.balance is not None, "unlimited": False, "balance": self.balance},
            "promo": None,
        }
        if side:
            frame["metered_limit_name"] = side.id
        return frame
