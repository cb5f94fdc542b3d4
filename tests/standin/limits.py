"""The account's allowance, as the headers and the frame that report it."""

import time
from dataclasses import dataclass, field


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


@dataclass
class Limits:
    plan: str = "plus"
    primary: Window | None = _window(35, 300, 7200)  # noqa: RUF009
    secondary: Window | None = _window(12, 10080, 400_000)  # noqa: RUF009
    balance: str | None = None  # Purchased credits.
    reported: bool = True  # False leaves the headers and the frame out.

    @property
    def reached(self):
        return any(window and window.used_percent >= 100 for window in (self.primary, self.secondary))

    def codex_headers(self):
        headers = {
            "x-codex-plan-type": self.plan,
            "x-codex-active-limit": "premium",
            "x-codex-credits-has-credits": str(self.balance is not None),
            "x-codex-credits-unlimited": "False",
            "x-codex-credits-balance": self.balance or "",
        }
        for slot in ("primary", "secondary"):
            window = getattr(self, slot) or Window(0, 0, None)  # A missing window is sent as zeros.
            headers |= {
                f"x-codex-{slot}-used-percent": str(window.used_percent),
                f"x-codex-{slot}-window-minutes": str(window.minutes),
                f"x-codex-{slot}-reset-at": str(window.reset_at or ""),
                f"x-codex-{slot}-reset-after-seconds": str(window.reset_after_seconds),
            }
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

    def frame(self):
        def describe(window):
            return window and {
                "used_percent": window.used_percent,
                "window_minutes": window.minutes,
                "reset_after_seconds": window.reset_after_seconds,
                "reset_at": window.reset_at,
            }

        return {
            "type": "codex.rate_limits",
            "plan_type": self.plan,
            "rate_limits": {
                "allowed": not self.reached,
                "limit_reached": self.reached,
                "primary": describe(self.primary),
                "secondary": describe(self.secondary),
            },
            "code_review_rate_limits": None,
            "additional_rate_limits": None,
            "credits": {"has_credits": self.balance is not None, "unlimited": False, "balance": self.balance},
            "promo": None,
        }
