"""What a session's footer says of quota."""

import re
import time
from collections.abc import Iterable

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.backend.errors import LoginError, LoginMissing
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import Reading, Window
from pitap.features.quota.service import Quota
from pitap.features.quota.wording import Part, compact
from pitap.pi.line import DIM, RED, YELLOW, Ink, Piece
from pitap.pi.session import PiSession
from pitap.util.text import format_duration

_LEVELS: dict[str, Ink] = {"low": YELLOW, "critical": RED}
_COUNTDOWN = re.compile(r"( \d+[dhms])+$")


_NOTEWORTHY_AGE = 600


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
        return [("Codex login expired", "critical")]
    reading = quota.latest(account) or Reading()
    bucket = reading.allowance(session.model) if session.login == "codex" else reading.main
    if bucket is None:
        return [("Codex usage unavailable", "unknown")] if problem else []
    now = time.time()

    def outlook(window: Window) -> str | None:
        forecast = hub.service(Forecasts).cached(account, bucket.id, window.seconds)
        return forecast.text(now) if forecast else None

    parts = compact(bucket, now, hub.settings.get(session.project).usage.reset_times, outlook)
    if not parts:
        return []
    text, level = parts[0]
    if bucket.is_side:
        parts[0] = (f"{bucket.title} {text}", level)
    elif session.login != "codex":
        # The active login may well be another account, with an allowance of its own.
        parts[0] = (f"Codex {text}", level)
    age = now - reading.read_at(bucket)
    if problem or age > _NOTEWORTHY_AGE:
        parts.append((f"{format_duration(age)} ago", "unknown"))
    return parts


def footer_pieces(pi: PiSession) -> Iterable[Piece]:
    """The parts with their colours. A narrow terminal loses the countdowns first."""
    for place, (text, level) in enumerate(footer_parts(pi.hub, pi.session)):
        weight = (80 if level in _LEVELS else 60) - place
        yield Piece([text, _COUNTDOWN.sub("", text)], _LEVELS.get(level, DIM), weight)
