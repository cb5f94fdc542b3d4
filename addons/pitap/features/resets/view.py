"""Draws the list of reset credits, an attempt's result and the history."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pitap.features.quota.model import Window
from pitap.features.quota.wording import format_moment, format_percent
from pitap.features.resets.attempts import Attempt
from pitap.features.resets.plans import Plan
from pitap.features.resets.wording import headline, shortfall, windows_text
from pitap.util.render import facts, table
from pitap.util.text import format_duration

_STYLES = {"redeem": "green", "armed": "green", "skip": "yellow", "expire": "yellow", "blocked": "red"}


def listing(plans: list[Plan], notes: list[str], now: float) -> RenderableType:
    """Each credit with its fate, and the notes below."""
    blocks: list[RenderableType] = []
    for plan in plans:
        credit = plan.credit
        title = Text.assemble((credit.label, "bold"))
        if credit.expires_at and plan.fate != "unavailable":
            title.append(f"  {format_duration(credit.expires_at - now)} left")
        lines = Group(Text(credit.id, "dim", overflow="fold"), Text(plan.text, _STYLES.get(plan.fate, "")))
        blocks += [title, Padding(lines, (0, 0, 0, 2), expand=False)]
    if not plans:
        blocks.append("No reset credits.")
    if notes:
        blocks += ["", *notes]
    return Group(*blocks)


def result(attempt: Attempt, problem: str | None, status: str | None) -> RenderableType:
    """An attempt's outcome, with the quota before and after."""
    rows = []
    if problem:
        rows.append(("Cause", problem))
    credit = attempt.credit_id
    if status:
        credit += f" (now listed as {status})"
    rows.append(("Credit", credit))
    if attempt.windows_reset is not None:
        rows.append(("Windows reset", str(attempt.windows_reset)))
    rows.append(("Before", "\n".join(windows_text(attempt.before))))
    rows.append(("After", "\n".join(windows_text(attempt.after))))
    if shortfall(attempt):
        return Group(
            Text(headline(attempt), "yellow"), facts(rows), "`pitap usage --refresh` reads it again."
        )
    return Group(Text(headline(attempt), "green" if attempt.spent else "yellow"), facts(rows))


def history(attempts: list[Attempt]) -> RenderableType:
    """A row for each attempt."""
    if not attempts:
        return "No attempts yet."
    rows = table("When", "Credit", "By", "Outcome", "Left before", "Left after")
    for attempt in attempts:
        credit = attempt.credit_id
        if len(credit) > 12:
            credit = f"…{credit[-8:]}"
        trigger: str = attempt.trigger
        if attempt.retries:
            trigger += f", retried {attempt.retries}x"
        outcome: str = attempt.outcome
        if attempt.cause:
            outcome += f" ({attempt.cause})"
        started = format_moment(attempt.started_at)
        rows.add_row(started, credit, trigger, outcome, _left(attempt.before), _left(attempt.after))
    return rows


def _left(windows: tuple[Window, ...] | None) -> str:
    if not windows:
        return "?"
    return "\n".join(f"{window.label} {format_percent(window.left_percent)}" for window in windows)
