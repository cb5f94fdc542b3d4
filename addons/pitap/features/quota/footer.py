"""What a session's footer says of quota."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.backend.errors import LoginError, LoginMissing
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import Bucket, Reading, Window
from pitap.features.quota.service import Quota
from pitap.features.quota.wording import Part, compact
from pitap.pi.line import DIM, RED, YELLOW, Ink, Piece
from pitap.pi.session import PiSession
from pitap.util.text import format_count, format_duration

if TYPE_CHECKING:
    from pitap.app.action import Call

_LEVELS: dict[str, Ink] = {"low": YELLOW, "critical": RED}
_NOTEWORTHY_AGE_SECONDS = 600
_WARNING_WEIGHT = 80
_USUAL_WEIGHT = 60


def is_shown(hub: Hub, session: Session) -> bool:
    """Whether the session's footer has a place for the Codex quota."""
    return session.login in ("codex", "chatgpt") or hub.settings.get(session.project).usage.with_any_model


def footer_parts(hub: Hub, session: Session) -> list[Part]:
    """The allowance of the session's model, as parts to join with ` · `. Ask again as the countdown runs."""
    if not is_shown(hub, session):
        return []
    quota = hub.service(Quota)
    account = session.account
    if not account:
        return []
    problem = quota.problems.get(account)
    if isinstance(problem, LoginMissing):
        return []
    if isinstance(problem, LoginError):
        return [Part(["Codex login expired"], "critical")]
    reading = quota.latest(account) or Reading()
    bucket = reading.allowance(session.model) if session.login == "codex" else reading.main
    if bucket is None:
        return [Part(["Codex usage unavailable"], "unknown")] if problem else []
    now = time.time()

    def outlook(window: Window) -> str | None:
        """Only bad news is worth the room."""
        forecast = hub.service(Forecasts).cached(account, bucket.id, window.seconds)
        return forecast.text(now) if forecast and forecast.runs_out_at else None

    parts = compact(bucket, now, hub.settings.get(session.project).usage.reset_times, outlook)
    if not parts:
        return []
    if bucket.is_side:
        parts[0] = parts[0].prefixed(bucket.title)
    elif session.login != "codex":
        # The active login may well be another account, with an allowance of its own.
        parts[0] = parts[0].prefixed("Codex")
    return parts + _remarks(reading, bucket, now, is_failing=problem is not None)


def _remarks(reading: Reading, bucket: Bucket, now: float, *, is_failing: bool) -> list[Part]:
    """Whether credits pay for turns now, and the reading's age if it is old."""
    remarks = []
    credits = reading.credits
    if credits and reading.draws_on_credits(bucket):
        forms = ["on credits"]
        if credits.balance is not None:
            forms.insert(0, f"on credits, {format_count(credits.balance)} left")
        remarks.append(Part(forms, "critical"))
    age = now - reading.read_at(bucket)
    if is_failing or age > _NOTEWORTHY_AGE_SECONDS:
        remarks.append(Part([f"read {format_duration(age)} ago"], "unknown"))
    return remarks


def footer_pieces(pi: PiSession) -> Iterable[Piece]:
    """The parts with their colours. A narrow terminal loses the countdowns first."""
    for place, part in enumerate(footer_parts(pi.hub, pi.session)):
        weight = _WARNING_WEIGHT if part.level in _LEVELS else _USUAL_WEIGHT
        yield Piece(part.forms, _LEVELS.get(part.level, DIM), weight - place)


async def status_line(call: Call) -> list[str]:
    """The caller's main allowance. Only a window that is running low keeps its countdown."""
    quota = call.hub.service(Quota)
    account = await quota.account_to_show(call.identity)
    reading = quota.latest(account)
    if reading is None or reading.main is None:
        return []
    now = time.time()
    windows = [part.text if part.level in _LEVELS else part.forms[-1] for part in compact(reading.main, now)]
    remarks = _remarks(reading, reading.main, now, is_failing=account in quota.problems)
    return [*windows, *(part.text for part in remarks)]
