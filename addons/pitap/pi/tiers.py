"""The tier that a pi session starts with, and what becomes of it when the session ends.

A session's own tier lasts as long as a pi has the session open, so that resuming it next week is not
Ultrafast by surprise. A fork starts with a copy of it. A sub-agent follows it, and keeps it if it runs on.
"""

import time

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.tiers import policy
from pitap.app.tiers.choosing import SessionScope
from pitap.pi.session import PiSession


def begin(pi: PiSession, *, open_elsewhere: bool) -> None:
    """Give a session that has just attached its parent and its first tier."""
    sessions = pi.hub.sessions
    pi.session.follow(sessions.get(pi.start.parent))
    if pi.start.reason in ("reload", "reconnect"):
        return
    scope = SessionScope(pi.hub, pi.session)
    source = sessions.get(pi.start.forked_from)
    forked_in_place = pi.start.reason == "fork"
    if source and (forked_in_place or not pi.start.fast):
        _copy(pi.hub, source, pi.session)
        if forked_in_place and not source.attached:
            _release(pi.hub, source)
    elif pi.start.fast:
        scope.start_with("fast")
    elif not open_elsewhere:
        # A pi that was killed may have left one.
        scope.start_with(None)


def end(pi: PiSession, reason: str) -> None:
    """Take away the tier of a session that its last pi is leaving."""
    # After a fork, `begin` releases it, once the fork has its copy.
    if reason not in ("reload", "fork"):
        _release(pi.hub, pi.session)


def _release(hub: Hub, session: Session) -> None:
    for other in hub.sessions:
        if other.parent is session:
            _copy(hub, other, other)
    SessionScope(hub, session).start_with(None)


def _copy(hub: Hub, source: Session, target: Session) -> None:
    """Make the tier that `source` has or inherits the target's own."""
    chosen = policy.chosen_for(source, time.time())
    if chosen:
        SessionScope(hub, target).start_with(chosen.tier, chosen.until)
