"""Showing and choosing the service tier."""

import time
from datetime import datetime
from typing import Any

from rich.console import Group
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.tiering import Tiering
from pitap.core.errors import PitapError, UsageError
from pitap.core.session import Session
from pitap.core.settings.tier import Tier
from pitap.core.text import format_duration, parse_duration
from pitap.core.tiers import PRICE_NOTES, Choice

_SOURCES = {"session": "for this session", "project": "for this project", "global": "everywhere"}
_RECENT = 3600


@action
async def show(call: Call, *, session: str | None = None) -> Reply:
    return _report(call, _target(call, session))


@action
async def set(
    call: Call, *, tier: Tier, duration: str | None = None, session: str | None = None, project: bool = False
) -> Reply:
    """For one session if one is named or is asking; otherwise for the project, or everywhere."""
    target = _target(call, session)
    until = time.time() + parse_duration(duration) if duration else None
    if project and (until or session):
        raise UsageError("--project does not go with --for or --session.")
    confirm_price(call, tier)
    if project:
        await call.hub.change_settings({"tier": tier}, call.project())
    elif target:
        target.tier, target.tier_until = tier, until
        call.hub.signals.session_changed.send(target)
    elif until:
        lapse = datetime.fromtimestamp(until).astimezone()
        await call.hub.change_settings({"temporary.tier": tier, "temporary.until": lapse})
    else:
        await call.hub.change_settings({"tier": tier, "temporary": None})
    return _report(call, target, tier)


@action
async def toggle(call: Call, *, session: str | None = None) -> Reply:
    """Fast, or Standard if it is Fast already. Never Ultrafast."""
    target = _target(call, session)
    current = call.hub.service(Tiering).choice(target, target.project if target else None).tier
    return await set(call, tier="standard" if current == "fast" else "fast", session=session)


def confirm_price(call: Call, tier: object) -> None:
    if tier == "ultrafast":
        call.confirm(f"{PRICE_NOTES['ultrafast']} Use it?")


def describe(choice: Choice) -> Text:
    if choice.tier == "off" and choice.source == "global" and not choice.until:
        return Text.assemble(("off", "bold"), " (requests go untouched)")
    lapse = f", lapses in {format_duration(choice.until - time.time())}" if choice.until else ""
    return Text.assemble((choice.tier, "bold"), f" ({_SOURCES[choice.source]}{lapse})")


def session_state(call: Call, session: Session) -> dict[str, Any]:
    tiering = call.hub.service(Tiering)
    decision = tiering.for_session(session)
    return {
        "session": session.id,
        "model": session.model,
        "login": session.login,
        "tier": decision.requested,
        "source": tiering.choice(session, session.project).source,
        "active": decision.active,
        "reason": decision.inactive,
    }


def recent_sessions(call: Call) -> list[Session]:
    return [one for one in call.hub.sessions if one.attached or time.time() - one.last_seen < _RECENT][:10]


def _target(call: Call, session: str | None) -> Session | None:
    if session and not call.hub.daemon:
        raise PitapError("The daemon is not running, so there are no sessions.")
    return call.hub.sessions.find(session) if session else call.session


def _report(call: Call, target: Session | None, chosen: Tier | None = None) -> Reply:
    folder = target.project if target else call.folder
    choice = call.hub.service(Tiering).choice(target, folder)
    sessions = [session_state(call, one) for one in ([target] if target else recent_sessions(call))]
    lines = [Text.assemble("Tier: ", describe(choice))]
    if chosen and chosen != choice.tier:
        lines.append(
            Text(f"{chosen} is stored, but this project's settings keep {choice.tier} here.", "yellow")
        )
    elif chosen in PRICE_NOTES:
        lines.append(Text(PRICE_NOTES[choice.tier], "dim"))
    for state in sessions:
        which = "" if target else f"Session {state['session'][-8:]}: "
        if state["reason"]:
            lines.append(
                Text(f"{which}{state['tier']} is requested but inactive: {state['reason']}.", "yellow")
            )
        elif state["tier"] != choice.tier:
            lines.append(Text(f"{which}{state['tier']}, from its {state['source']} setting."))
    # A project's broken file may be why its cheaper tier does not apply.
    lines += [Text(problem, "yellow") for problem in call.hub.settings.layered(folder).problems]
    data = {"tier": choice.tier, "source": choice.source, "until": choice.until, "sessions": sessions}
    return Reply(data, lambda: Group(*lines))
