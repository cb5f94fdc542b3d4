"""Warns when the quota is low or will run out early, and when purchased credits start to pay."""

import time

from pitap.app.hub import Hub
from pitap.app.signals import Alert
from pitap.features.alerts.warner import Warner
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import Bucket, Window
from pitap.features.quota.service import Quota
from pitap.features.quota.wording import format_percent
from pitap.pi.session import PiSession, PiSessions
from pitap.util.periods import soon
from pitap.util.text import format_count, format_duration
from pitap.wire.turn import Exchange

# Percentages left, the lowest first.
_THRESHOLDS = (5, 20)
# A window with this much more than a threshold has been reset. Less could be two sources that disagree.
_RECOVERY_POINTS = 10
# "Well before its reset" is by this share of the window's length.
_EARLY_SHARE = 0.1
# For a window that names no reset time.
_USUAL_SECONDS = 86400


class QuotaWarnings:
    """Looks at the allowance that a turn has used, and at that of each open pi."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._forecasts = hub.service(Forecasts)
        self._warner = hub.service(Warner)

    def check_sessions(self) -> None:
        for pi in self._hub.service(PiSessions):
            if pi.session.login == "codex" and pi.session.account:
                self._check(pi.session.account, pi.session.model)

    def check_turn(self, exchange: Exchange) -> None:
        turn = exchange.turn
        if turn.login != "codex" or not turn.account or turn.kind != "turn" or turn.outcome != "completed":
            return
        self._check(turn.account, turn.model)
        self._check_credits(turn.account, turn.model)

    def _check(self, account: str, model: str | None) -> None:
        bucket = self._quota.allowance(account, model)
        # With a window full, either the run offers its ways on or credits pay.
        if bucket is None or bucket.reached or not all(window.left_percent for window in bucket.windows):
            return
        self._warner.forget(f"credits {account} {bucket.id}")
        for window in bucket.windows:
            if not bucket.lapsed(window, time.time()):
                self._check_level(account, bucket, window)
                self._check_pace(account, bucket, window)

    def _check_level(self, account: str, bucket: Bucket, window: Window) -> None:
        subject = f"low {account} {bucket.id} {window.seconds}"
        for threshold in _THRESHOLDS:
            if window.left_percent > threshold + _RECOVERY_POINTS:
                self._warner.forget(f"{subject} {threshold}")
        reached = next((threshold for threshold in _THRESHOLDS if window.left_percent <= threshold), None)
        if reached is None:
            return
        now = time.time()
        text = f"{format_percent(window.left_percent)} of the {bucket.name_for(window.label)} quota is left"
        if window.reset_at:
            text += f", and it resets in {format_duration(window.reset_at - now)}"
        advice = "A smaller model, less thinking or no Fast makes it last."
        if reached == _THRESHOLDS[0]:
            advice = self._advice_near_limit(account, bucket, window)
        alert = Alert("quota_low", f"{text}. {advice}", details=_figures(bucket, window))
        self._warner.warn(f"{subject} {reached}", _end_of(window), alert, self._users(account, bucket))

    def _advice_near_limit(self, account: str, bucket: Bucket, window: Window) -> str:
        reading = self._quota.latest(account)
        if reading and reading.credits and reading.credits.can_pay and not window.is_cap:
            return "Then turns spend your purchased credits; `pitap budget set quota --stop 1` prevents that."
        if self._hub.settings.get().limit.on_reached == "wait":
            return "At the limit, runs will wait for the reset."
        if reading and reading.details and reading.details.reset_credits and not bucket.is_side:
            return "`/openai-resets arm` has a banked reset redeemed at the limit."
        return "`pitap config set limit.on_reached wait` has runs wait for the reset."

    def _check_pace(self, account: str, bucket: Bucket, window: Window) -> None:
        # From the first threshold down, the warning of a low quota says enough.
        if window.left_percent <= _THRESHOLDS[-1] or not window.reset_at or not window.seconds:
            return
        forecast = self._forecasts.cached(account, bucket.id, window.seconds)
        if forecast is None or forecast.runs_out_at is None:
            return
        gap = window.reset_at - forecast.runs_out_at
        if gap < window.seconds * _EARLY_SHARE:
            return
        text = (
            f"At this pace the {bucket.name_for(window.label)} quota runs out at "
            f"{soon(forecast.runs_out_at, time.time())}, {format_duration(gap)} before it resets. "
            "A smaller model, less thinking or no Fast makes it last."
        )
        details = _figures(bucket, window) | {"runs_out_at": forecast.runs_out_at}
        alert = Alert("quota_running_out", text, details=details)
        subject = f"pace {account} {bucket.id} {window.seconds}"
        self._warner.warn(subject, window.reset_at, alert, self._users(account, bucket))

    def _check_credits(self, account: str, model: str | None) -> None:
        """A turn that completes on a full window was paid for with credits."""
        reading = self._quota.latest(account)
        bucket = self._quota.allowance(account, model)
        if not reading or not reading.credits or not bucket or not reading.draws_on_credits(bucket):
            return
        until = bucket.lifts_at or time.time() + _USUAL_SECONDS
        balance = reading.credits.balance
        text = f"The {bucket.limit_name} quota is used up, so turns now spend your purchased credits"
        if balance is not None:
            text += f" ({format_count(balance)} left)"
        text += ". `pitap budget set quota --stop 0` stops them until the reset."
        alert = Alert("credits_in_use", text, details={"balance": balance, "resets_at": bucket.lifts_at})
        self._warner.warn(f"credits {account} {bucket.id}", until, alert, self._users(account, bucket))

    def _users(self, account: str, bucket: Bucket) -> list[PiSession]:
        """The open pis whose turns this allowance meters."""
        return [
            pi
            for pi in self._hub.service(PiSessions)
            if (pi.session.login, pi.session.account) == ("codex", account)
            and self._quota.allowance(account, pi.session.model) is bucket
        ]


def _end_of(window: Window) -> float:
    return window.reset_at or time.time() + (window.seconds or _USUAL_SECONDS)


def _figures(bucket: Bucket, window: Window) -> dict[str, str | float | None]:
    name = bucket.name_for(window.label)
    return {"window": name, "left_percent": window.left_percent, "resets_at": window.reset_at}
