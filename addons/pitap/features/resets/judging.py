"""Whether a reset would leave the user better off.

A reset is reported to restart the longest window's clock. That is a loss when the window has been used more
slowly than it has run, since what is left of it is forfeited and the next free reset comes later.
"""

from pitap.features.quota.model import Bucket, Reading, Window
from pitap.features.quota.wording import format_percent
from pitap.util.text import format_duration

# A limit that lifts by itself this soon is not worth a later weekly reset, or a credit that would keep.
SHORT_WAIT_SECONDS = 900


def why_useless(reading: Reading | None, now: float) -> str | None:
    """Why a reset would lose more than it gains, or None if it is worth making."""
    if reading is None or reading.main is None:
        return "the quota is unknown"
    if workspace_blocks(reading):
        return "a workspace limit is reached, which a reset does not lift"
    if not reading.main.rate_windows:
        return "the plan has no window that a reset restores"
    longest = reading.main.rate_windows[-1]
    blocking = _blocking_window(reading.main)
    if blocking == longest:
        return None
    elapsed = longest.elapsed_percent(now)
    if elapsed is None:
        return f"the progress of the {longest.label} window is unknown"
    if longest.used_percent and longest.used_percent >= elapsed:
        return None

    used = format_percent(longest.used_percent)
    pace = f"the {longest.label} window is {used} used and {format_percent(elapsed)} elapsed"
    if blocking is None or blocking.reset_at is None:
        return pace
    wait = max(0, blocking.reset_at - now)
    # The gain is the share of the short window still to wait; the loss, the long window's unused lead.
    gain = 100 - (blocking.elapsed_percent(now) or 0)
    if wait > SHORT_WAIT_SECONDS and gain >= elapsed - longest.used_percent:
        return None
    return f"{pace}, and the {blocking.label} limit lifts by itself in {format_duration(wait)}"


def reset_would_lift(reading: Reading | None, now: float) -> bool:
    """Whether the main allowance stops turns, for longer than a short wait, and a reset would end that."""
    if reading is None or reading.main is None or not reading.reached or workspace_blocks(reading):
        return False
    blocking = _blocking_window(reading.main)
    lifts_at = reading.main.reached_until
    if lifts_at is None and blocking:
        lifts_at = blocking.reset_at
    return lifts_at is None or lifts_at - now > SHORT_WAIT_SECONDS


def workspace_blocks(reading: Reading) -> bool:
    """A reset buys no workspace credits and lifts no admin's cap."""
    if reading.reached_type not in (None, "rate_limit_reached"):
        return True
    if reading.spend_limit and reading.spend_limit.reached:
        return True
    return reading.reached and any(window.is_cap and not window.left_percent for window in reading.windows)


def _blocking_window(bucket: Bucket) -> Window | None:
    """The window that stops turns: the fullest, and of several full ones the longest."""
    if not bucket.reached:
        return None
    return max(reversed(bucket.rate_windows), key=lambda window: window.used_percent, default=None)
