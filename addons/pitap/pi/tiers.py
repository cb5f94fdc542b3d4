"""Choosing a tier from within pi: for that session, and as the default for new ones."""

from pitap.app.hub import Hub
from pitap.app.tiering import Tiering
from pitap.core.errors import SettingsError
from pitap.core.session import Session
from pitap.core.settings.tier import Tier
from pitap.core.tiers import PRICE_NOTES
from pitap.pi.attached import Attached, Bridges


class SessionTiers:
    """A new default set in one pi must not change what the other running ones spend.

    So they are held at the tier they had, until the default is changed from outside pi: `pitap tier`
    means every session that has not chosen for itself.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._tiering = hub.service(Tiering)
        self._held: dict[Session, Tier] = {}
        self._storing = 0
        self._default = self._tiering.choice(None, None)
        hub.signals.settings_changed.connect(self._settings_changed)

    async def choose(
        self, pi: Attached, tier: Tier, duration: str | None = None, *, persist: bool = True
    ) -> None:
        if not await pi.run("tier.set", tier=tier, duration=duration):
            return
        self._held.pop(pi.session, None)
        if persist and tier in ("fast", "standard") and not duration and pi.settings.pi.persist_tier:
            try:
                await self._store(pi, tier)
            except SettingsError as error:
                pi.notify(f"{self.describe(pi)}\nIt could not be saved as the default: {error}", "warning")
                return
        decision = self._tiering.for_session(pi.session)
        pi.notify(self.describe(pi), "warning" if decision.inactive else "info")

    def describe(self, pi: Attached) -> str:
        decision = self._tiering.for_session(pi.session)
        name = decision.requested.title()
        if decision.requested == "off":
            return "No tier is set: requests go untouched."
        if decision.inactive:
            return f"{name} is requested but inactive: {decision.inactive}."
        everywhere = self._tiering.choice(pi.session, pi.folder).source != "session"
        scope = "this session and new ones" if everywhere else "this session"
        return f"{name} is on for {scope}. {PRICE_NOTES.get(decision.requested, '')}".strip()

    async def _store(self, pi: Attached, tier: Tier) -> None:
        for other in self._hub.service(Bridges):
            choice = self._tiering.choice(other.session, other.folder)
            if other.session is not pi.session and choice.source != "session" and choice.tier != tier:
                self._set(other.session, choice.tier, choice.until)
                self._held[other.session] = choice.tier
        self._storing += 1
        try:
            await self._hub.change_settings({"tier": tier, "temporary": None})
        finally:
            self._storing -= 1
        if pi.session.tier == tier == self._tiering.choice(None, pi.folder).tier:
            self._set(pi.session, None)

    def _settings_changed(self) -> None:
        before, self._default = self._default, self._tiering.choice(None, None)
        if self._default != before and not self._storing:
            held, self._held = self._held, {}
            for session, tier in held.items():
                if session.tier == tier:
                    self._set(session, None)

    def _set(self, session: Session, tier: Tier | None, until: float | None = None) -> None:
        session.tier, session.tier_until = tier, until
        self._hub.signals.session_changed.send(session)
