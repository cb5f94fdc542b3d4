"""What pitap says before and after an attempt at a reset credit."""

from pitap.core.quota import Reading, Window
from pitap.core.quota.wording import format_moment, format_percent
from pitap.core.resets import Attempt, Credit, Outcome, Records, why_useless

OUTCOMES: dict[Outcome, str] = {
    "reset": "The limits were reset, and the credit is spent.",
    "already_redeemed": "This attempt had already reset the limits. Only that one credit is spent.",
    "nothing_to_reset": "No window was eligible, so nothing was reset.",
    "no_credit": "The service had no such credit to redeem, so nothing was reset.",
    "not_sent": "The credit expired before the request could be sent.",
    "unknown": (
        "Outcome unknown: the credit may be spent. `pitap resets retry` asks again with the same key, "
        "which cannot spend a second one."
    ),
}
CLOCK = "A reset is reported to restart the weekly clock, which moves the next free reset later."
ONE_ATTEMPT = "A credit gets one attempt: it is then blocked on this machine, even if nothing was reset."


def windows_text(windows: tuple[Window, ...] | None) -> list[str]:
    lines = [
        f"{window.label} {format_percent(window.left_percent)} left"
        + (f", resets {format_moment(window.reset_at)}" if window.reset_at else "")
        for window in windows or ()
    ]
    return lines or ["unknown"]


def cautions(reading: Reading | None, records: Records, now: float) -> list[str]:
    windows = reading.windows if reading else ()
    clock = CLOCK
    if windows and (longest := windows[-1]).seconds and longest.reset_at:
        moved = format_moment(now + longest.seconds)
        clock = (
            f"A reset is reported to restart the clock: the {longest.label} window would next reset "
            f"{moved} instead of {format_moment(longest.reset_at)}."
        )
    lines = [clock, ONE_ATTEMPT]
    if windows and (reason := why_useless(reading, now)):
        lines.append(f"It would gain little now: {reason}.")
    if records.unsettled():
        lines.append("An earlier attempt may have spent another credit; `pitap resets retry` settles it.")
    return lines


def question(credit: Credit, reading: Reading | None, records: Records, now: float) -> str:
    quota = "; ".join(windows_text(reading.windows if reading else None))
    lines = [f"Quota now: {quota}.", *cautions(reading, records, now)]
    return "\n".join([*lines, f"Redeem {credit.label}? This cannot be undone."])


def summary(attempt: Attempt) -> str:
    """One line on an attempt that the daemon made."""
    why = "the armed credit" if attempt.trigger == "armed" else "a credit that was about to expire"
    return f"pitap tried to redeem {why}. {OUTCOMES[attempt.outcome]}"
