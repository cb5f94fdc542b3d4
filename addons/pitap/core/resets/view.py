"""Draws the list of reset credits, an attempt's result and the history."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.core.quota import Window
from pitap.core.quota.wording import format_moment, format_percent
from pitap.core.render import facts, table
from pitap.core.resets import Attempt
from pitap.core.resets.plans import Plan
from pitap.core.resets.wording import OUTCOMES, windows_text
from pitap.core.text import format_duration

_STYLES = {"redeem": "green", "armed": "green", "skip": "yellow", "expire": "yellow", "blocked": "red"}


def listing(plans: list[Plan], notes: list[str], now: float) -> RenderableType:
    blocks: list[RenderableType] = []
    for plan in plans:
        credit = plan.credit
        left = (credit.expires_at or 0) - now if plan.fate != "unavailable" else 0
        blocks.append(
            Text.assemble((credit.label, "bold"), f"  {format_duration(left)} left" if left > 0 else "")
        )
        lines = Group(Text(credit.id, "dim", overflow="fold"), Text(plan.text, _STYLES.get(plan.fate, "")))
        blocks.append(Padding(lines, (0, 0, 0, 2), expand=False))
    return Group(*(blocks or ["No reset credits."]), *([""] if notes else []), *notes)


def result(attempt: Attempt, problem: str | None, status: str | None) -> RenderableType:
    rows = [("Cause", problem)] if problem else []
    rows.append(("Credit", attempt.credit_id + (f" (now listed as {status})" if status else "")))
    if attempt.windows_reset is not None:
        rows.append(("Windows reset", str(attempt.windows_reset)))
    rows += [
        ("Before", "\n".join(windows_text(attempt.before))),
        ("After", "\n".join(windows_text(attempt.after))),
    ]
    unmoved = attempt.spent and attempt.after and _left(attempt.after) == _left(attempt.before)
    note = ["The quota has not moved. `pitap usage --refresh` reads it again."] if unmoved else []
    return Group(Text(OUTCOMES[attempt.outcome], "green" if attempt.spent else "yellow"), facts(rows), *note)


def history(attempts: list[Attempt]) -> RenderableType:
    if not attempts:
        return "No attempts yet."
    rows = table("When", "Credit", "By", "Outcome", "Left before", "Left after")
    for attempt in attempts:
        outcome = attempt.outcome + (f" ({attempt.cause})" if attempt.cause else "")
        trigger = attempt.trigger + (f", retried {attempt.retries}x" if attempt.retries else "")
        credit = attempt.credit_id if len(attempt.credit_id) <= 12 else f"…{attempt.credit_id[-8:]}"
        rows.add_row(
            format_moment(attempt.started_at),
            credit,
            trigger,
            outcome,
            _left(attempt.before),
            _left(attempt.after),
        )
    return rows


def _left(windows: tuple[Window, ...] | None) -> str:
    return (
        "\n".join(f"{window.label} {format_percent(window.left_percent)}" for window in windows or ()) or "?"
    )
