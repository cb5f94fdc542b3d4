"""Keeps the model catalog fresh for the Codex sessions whose requests depend on it."""

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.tiers import policy
from pitap.app.tiers.catalogs import Catalogs
from pitap.app.tiers.tiering import Tiering
from pitap.wire.turn import Exchange


def start(hub: Hub) -> None:
    catalogs, tiering = hub.service(Catalogs), hub.service(Tiering)

    def turn_started(exchange: Exchange) -> None:
        origin = exchange.origin
        if origin.login != "codex" or not origin.account:
            return
        if (
            exchange.turn.tier_requested in policy.PAID
            or hub.settings.get(origin.project).verbosity != "default"
        ):
            catalogs.keep_fresh(origin.account)

    def session_changed(session: Session) -> None:
        if session.login != "codex" or not session.attached:
            return
        paid = tiering.choice(session, session.project).tier in policy.PAID
        needed = paid or hub.settings.get(session.project).verbosity != "default"
        if needed and session.account:
            catalogs.keep_fresh(session.account)

    def settings_changed() -> None:
        for session in hub.sessions:
            session_changed(session)

    hub.hooks.turn_started.connect(turn_started)
    hub.hooks.session_changed.connect(session_changed)
    hub.hooks.settings_changed.connect(settings_changed)
