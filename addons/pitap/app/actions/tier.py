"""Showing and choosing the service tier."""

import time

import msgspec
from rich.console import Group
from rich.text import Text

from pitap.app.action import Call, Reply, action
from pitap.app.prices.notes import PRICED_TIERS, price_note
from pitap.app.session import Session
from pitap.app.tiers.choosing import scope_of
from pitap.app.tiers.names import tier_name
from pitap.app.tiers.policy import Choice, Source
from pitap.app.tiers.rejected import RejectedTiers
from pitap.app.tiers.tiering import Tiering
from pitap.settings.tier import Tier
from pitap.util.errors import PitapError, UsageError
from pitap.util.session_names import short_id
from pitap.util.text import format_duration, parse_duration
from pitap.wire.hosts import Login

_SOURCES = {"session": "for this session", "project": "for this project", "global": "everywhere"}
_RECENT_SECONDS = 3600
_MOST_SESSIONS = 10


class SessionTier(msgspec.Struct):
    """The tier that a session asks for, and whether its next request gets it."""

    session: str
    model: str | None
    login: Login | None
    tier: Tier
    source: Source
    active: bool
    # Why it is not active.
    reason: str | None


class TierReport(msgspec.Struct):
    """The tier that applies to the caller, and what that means for each session."""

    tier: Tier
    source: Source
    until: float | None
    sessions: list[SessionTier]


@action
async def show(call: Call, *, session: str | None = None) -> Reply[TierReport]:
    return _report(call, _target(call, session))


@action
async def set(
    call: Call, *, tier: Tier, duration: str | None = None, session: str | None = None, project: bool = False
) -> Reply[TierReport]:
    """Choose a tier for the session that is named or is asking; else for the project, or everywhere."""
    target = _target(call, session)
    until = None
    if duration:
        until = time.time() + parse_duration(duration)
    if project and (until or session):
        raise UsageError("--project does not go with --for or --session.")
    confirm_price(call, tier, target)
    await call.hub.service(RejectedTiers).forget(tier)
    if project:
        await call.hub.change_settings({"tier": tier}, call.project())
    else:
        await scope_of(call.hub, target).choose(tier, until)
    return _report(call, target, tier)


@action
async def toggle(
    call: Call,
    *,
    tier: Tier = "fast",
    session: str | None = None,
    default: bool = False,
    only_off: bool = False,
) -> Reply[TierReport]:
    """Switch a tier on, or off if it is on. Doing so twice returns to where it began.

    With `default`, a session switches the default tier in place of its own. With `only_off`, the user
    asked to have the tier off, and so is not led back to Ultrafast.
    """
    target = _target(call, session)
    scope = scope_of(call.hub, None if default else target)
    switch = await scope.plan_switch(tier, may_undo_to_ultrafast=not only_off)
    confirm_price(call, scope.tier_under(switch.after), target)
    await scope.apply(switch)
    return _report(call, target, scope.tier)


def confirm_price(call: Call, tier: object, session: Session | None = None) -> None:
    if tier == "ultrafast":
        note = price_note("ultrafast", call.hub.settings.get(), session)
        call.confirm(f"{note} Use it?")


def describe(choice: Choice) -> Text:
    if choice.tier == "off" and choice.source == "global" and not choice.until:
        return Text.assemble(("Off", "bold"), " (pitap sets no tier)")
    scope = _SOURCES[choice.source]
    if choice.until:
        scope += f", lapses in {format_duration(choice.until - time.time())}"
    return Text.assemble((tier_name(choice.tier), "bold"), f" ({scope})")


def session_state(call: Call, session: Session) -> SessionTier:
    tiering = call.hub.service(Tiering)
    decision = tiering.for_session(session)
    return SessionTier(
        session=session.id,
        model=session.model,
        login=session.login,
        tier=decision.requested,
        source=tiering.choice(session, session.project).source,
        active=decision.active,
        reason=decision.inactive,
    )


def recent_sessions(call: Call) -> list[Session]:
    since = time.time() - _RECENT_SECONDS
    recent = [session for session in call.hub.sessions if session.attached or session.last_seen > since]
    return recent[:_MOST_SESSIONS]


def _target(call: Call, session: str | None) -> Session | None:
    """The session that is named, or else the one that is asking."""
    if not session:
        return call.session
    if not call.hub.daemon:
        raise PitapError("The daemon is not running, so there are no sessions.")
    return call.hub.sessions.find(session)


def _report(call: Call, target: Session | None, chosen: Tier | None = None) -> Reply[TierReport]:
    folder = target.project if target else call.folder
    choice = call.hub.service(Tiering).choice(target, folder)
    sessions = [target] if target else recent_sessions(call)
    states = [session_state(call, session) for session in sessions]
    lines = [Text.assemble("Tier: ", describe(choice))]
    if chosen and chosen != choice.tier:
        kept = f"this project's settings keep {tier_name(choice.tier)} here"
        lines.append(Text(f"{tier_name(chosen)} is stored, but {kept}.", "yellow"))
    elif chosen in PRICED_TIERS:
        lines.append(Text(price_note(choice.tier, call.hub.settings.get(), target), "dim"))
    for state in states:
        subject = tier_name(state.tier)
        if not target:
            subject = f"Session {short_id(state.session)}: {subject}"
        if state.reason:
            lines.append(Text(f"{subject} is requested but inactive: {state.reason}.", "yellow"))
        elif state.tier != choice.tier:
            lines.append(Text(f"{subject}, from its {state.source} setting."))
    # A project's broken file may be why its cheaper tier does not apply.
    lines += [Text(problem, "yellow") for problem in call.hub.settings.layered(folder).problems]
    report = TierReport(choice.tier, choice.source, choice.until, states)
    return Reply(report, lambda: Group(*lines), has_settings_problems=True)
