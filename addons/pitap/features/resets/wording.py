"""What pitap says before and after an attempt at a reset credit."""

from pitap.features.quota.model import Reading, Window
from pitap.features.quota.wording import format_moment, format_percent
from pitap.features.resets.attempts import Attempt, Outcome, Records
from pitap.features.resets.judging import why_useless
from pitap.features.resets.model import Credit

_OUTCOMES: dict[Outcome, str] = {
    "reset": "The limits were reset, and the credit is spent.",
    "already_redeemed": "This attempt had already reset the limits. Only that one credit is spent.",
    "nothing_to_reset": "No window was eligible, so nothing was reset. The credit can be used later.",
    "no_credit": "The service had no such credit to redeem, so nothing was reset.",
    "not_sent": "The credit expired before the request could be sent.",
    "unknown": (
        "Outcome unknown: the credit may be spent. `pitap resets retry` asks again with the same key, "
        "which cannot spend a second one."
    ),
}
CLOCK = "A reset is reported to restart the weekly clock, which moves the next free reset later."


def headline(attempt: Attempt) -> str:
    """What became of an attempt, going by the quota afterwards as well as by the service's code."""
    lacking = shortfall(attempt)
    if lacking:
        return f"The credit is spent, but {lacking}."
    return _OUTCOMES[attempt.outcome]


def shortfall(attempt: Attempt) -> str | None:
    """How a spent credit's effect falls short of a full reset, if it does."""
    if not attempt.spent:
        return None
    if attempt.after is None:
        return "the quota could not be read to confirm the reset"
    before = {window.seconds: window.used_percent for window in attempt.before or ()}
    in_use = [window for window in attempt.after if before.get(window.seconds) and not window.is_cap]
    unmoved = [window for window in in_use if window.used_percent >= before[window.seconds]]
    # A retry can come so much later that the windows have filled again.
    if attempt.outcome == "already_redeemed":
        unmoved = [window for window in unmoved if window.used_percent == before[window.seconds]]
    if unmoved and unmoved == in_use:
        return "the quota has not moved"
    for window in attempt.after:
        if not window.left_percent:
            return f"the {window.label} window is still full"
    if unmoved:
        return f"the {unmoved[0].label} window has not moved"
    return None


def windows_text(windows: tuple[Window, ...] | None) -> list[str]:
    lines = []
    for window in windows or ():
        line = f"{window.label} {format_percent(window.left_percent)} left"
        if window.reset_at:
            line += f", resets {format_moment(window.reset_at)}"
        lines.append(line)
    return lines or ["unknown"]


def _clock_caution(reading: Reading | None, now: float) -> str:
    if not reading or not reading.main or not reading.main.rate_windows:
        return CLOCK
    longest = reading.main.rate_windows[-1]
    if not longest.seconds or not longest.reset_at:
        return CLOCK
    return (
        f"A reset is reported to restart the clock: the {longest.label} window would next reset "
        f"{format_moment(now + longest.seconds)} instead of {format_moment(longest.reset_at)}."
    )


def _cautions(reading: Reading | None, records: Records, now: float) -> list[str]:
    lines = [_clock_caution(reading, now)]
    reason = why_useless(reading, now)
    if reading and reading.windows and reason:
        lines.append(f"It would gain little now: {reason}.")
    if records.unsettled():
        lines.append("An earlier attempt may have spent another credit; `pitap resets retry` settles it.")
    return lines


def question(credit: Credit, reading: Reading | None, records: Records, now: float) -> str:
    """What to ask before spending a credit."""
    quota = "; ".join(windows_text(reading.windows if reading else None))
    lines = [f"Quota now: {quota}.", *_cautions(reading, records, now)]
    return "\n".join([*lines, f"Redeem {credit.label}? This cannot be undone."])


def summary(attempt: Attempt) -> str:
    """One line on an attempt that the daemon made."""
    which = "the armed credit" if attempt.trigger == "armed" else "a credit that was about to expire"
    if not attempt.settled:
        return (
            f"pitap tried to redeem {which}, and got no clear answer. "
            "It asks again with the same key, which cannot spend a second credit."
        )
    return f"pitap tried to redeem {which}. {headline(attempt)}"
