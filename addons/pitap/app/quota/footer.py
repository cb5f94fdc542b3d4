"""What a session's footer says of quota."""

import time

from pitap.app.hub import Hub
from pitap.app.insight.forecasts import Forecasts
from pitap.app.quota import Quota
from pitap.backend.errors import LoginError, LoginMissing
from pitap.core.quota import MAIN, Window
from pitap.core.quota.wording import Part, compact
from pitap.core.session import Session
from pitap.core.text import format_duration

_NOTEWORTHY_AGE = 600


def is_shown(hub: Hub, session: Session) -> bool:
    return session.login in ("codex", "chatgpt") or hub.settings.get(session.project).usage.with_any_model


def footer_parts(hub: Hub, session: Session) -> list[Part]:
    """Parts to join with ` · `; none when there is nothing to say. Ask again as the countdown runs."""
    quota, now = hub.service(Quota), time.time()
    account = (session.account or quota.logged_in_account() or "") if is_shown(hub, session) else ""
    if not account:
        return []
    reading, problem = quota.latest(account), quota.problems.get(account)
    if isinstance(problem, LoginMissing):
        return []
    if isinstance(problem, LoginError):
        return [("Codex login expired", "critical")]
    if not reading or not reading.main:
        return [("Codex usage unavailable", "unknown")] if problem else []

    def outlook(window: Window) -> str | None:
        forecast = hub.service(Forecasts).cached(account, MAIN, window.seconds)
        return forecast.text(now) if forecast else None

    parts = compact(reading.main, now, hub.settings.get(session.project).usage.reset_times, outlook)
    if parts and session.login != "codex":
        # The active login may well be another account, with an allowance of its own.
        parts[0] = (f"Codex {parts[0][0]}", parts[0][1])
    age = now - reading.main.at
    if parts and (problem or age > _NOTEWORTHY_AGE):
        parts.append((f"{format_duration(age)} ago", "unknown"))
    return parts
