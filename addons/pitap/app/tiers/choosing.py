"""Changing the tier of one session, or the default of all sessions that have none of their own."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from weakref import WeakKeyDictionary

import msgspec

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.tiers import policy
from pitap.app.tiers.tiering import Tiering
from pitap.settings.tier import TemporaryTier, Tier
from pitap.util.files import write_atomically


class Chosen(msgspec.Struct, frozen=True):
    """All that is chosen in one scope: a lasting tier, and a timed one that beats it until it lapses."""

    lasting: Tier | None = None
    timed: Tier | None = None
    until: float | None = None


class Switch(msgspec.Struct, frozen=True):
    """The last time that a tier was switched on or off in one scope, kept so that it can be undone."""

    tier: Tier
    before: Chosen
    after: Chosen


class Scope(ABC):
    """Where a choice of tier holds."""

    @property
    def tier(self) -> Tier:
        """The tier that applies here now."""
        return self.tier_under(self._read())

    async def choose(self, tier: Tier, until: float | None = None) -> None:
        await self._write(self._with(tier, until))
        await self._remember(None)

    async def plan_switch(self, tier: Tier, *, may_undo_to_ultrafast: bool = True) -> Switch:
        """How to switch `tier` on if it is off, and off if it is on. A second switch undoes the first."""
        before = self._read()
        was_on = self.tier_under(before) == tier
        last = await self._recall()
        if last and last.tier == tier and last.after == before:
            restored = self.tier_under(last.before)
            flips = (restored == tier) != was_on
            if flips and (may_undo_to_ultrafast or restored != "ultrafast"):
                return Switch(tier, before, last.before)
        if not was_on:
            return Switch(tier, before, self._with(tier, None))
        beneath = self._beneath()
        if self.tier_under(beneath) in (tier, "ultrafast"):
            return Switch(tier, before, self._with("standard", None))
        return Switch(tier, before, beneath)

    async def apply(self, switch: Switch) -> None:
        last = await self._recall()
        await self._write(switch.after)
        undone = last == Switch(switch.tier, switch.after, switch.before)
        await self._remember(None if undone else switch)

    @abstractmethod
    def tier_under(self, chosen: Chosen) -> Tier:
        """The tier that would apply here if this were chosen."""

    @abstractmethod
    def _with(self, tier: Tier, until: float | None) -> Chosen:
        """What is chosen here after choosing this tier."""

    @abstractmethod
    def _beneath(self) -> Chosen:
        """What is left when the tier that applies now is taken away."""

    @abstractmethod
    def _read(self) -> Chosen: ...

    @abstractmethod
    async def _write(self, chosen: Chosen) -> None: ...

    @abstractmethod
    async def _recall(self) -> Switch | None: ...

    @abstractmethod
    async def _remember(self, switch: Switch | None) -> None: ...


class SessionScope(Scope):
    """One session and its sub-agents."""

    def __init__(self, hub: Hub, session: Session) -> None:
        self._hub = hub
        self._session = session
        self._switches = hub.service(_last_switches)

    def start_with(self, tier: Tier | None, until: float | None = None) -> None:
        """Replace the session's own tier, leaving nothing to switch back to. None removes it."""
        self._switches.pop(self._session, None)
        self._assign(tier, until)

    def tier_under(self, chosen: Chosen) -> Tier:
        imagined = replace(self._session, tier=chosen.timed or chosen.lasting, tier_until=chosen.until)
        return self._hub.service(Tiering).choice(imagined, imagined.project).tier

    def _with(self, tier: Tier, until: float | None) -> Chosen:
        if until:
            return Chosen(timed=tier, until=until)
        return Chosen(tier)

    def _beneath(self) -> Chosen:
        return Chosen()

    def _read(self) -> Chosen:
        if self._session.tier is None:
            return Chosen()
        return self._with(self._session.tier, self._session.tier_until)

    async def _write(self, chosen: Chosen) -> None:
        self._assign(chosen.timed or chosen.lasting, chosen.until)

    def _assign(self, tier: Tier | None, until: float | None) -> None:
        self._session.tier = tier
        self._session.tier_until = until
        self._hub.hooks.session_changed.send(self._session)

    async def _recall(self) -> Switch | None:
        return self._switches.get(self._session)

    async def _remember(self, switch: Switch | None) -> None:
        self._switches[self._session] = switch


class DefaultScope(Scope):
    """Every session that has no tier of its own. This tier is in the user's settings."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # A file, because `pitap fast` also runs without a daemon.
        self._switch_file = hub.paths.state / "tier-switch.json"

    def tier_under(self, chosen: Chosen) -> Tier:
        changes = {"tier": chosen.lasting, "temporary": _temporary(chosen)}
        imagined = self._hub.settings.get().model_copy(update=changes)
        return policy.choose(None, None, imagined, time.time()).tier

    def _with(self, tier: Tier, until: float | None) -> Chosen:
        if until:
            return Chosen(self._read().lasting, tier, until)
        return Chosen(tier)

    def _beneath(self) -> Chosen:
        return Chosen(self._read().lasting)

    def _read(self) -> Chosen:
        settings = self._hub.settings.get()
        temporary = settings.temporary
        if temporary.tier and temporary.until:
            return Chosen(settings.tier, temporary.tier, temporary.until.timestamp())
        return Chosen(settings.tier)

    async def _write(self, chosen: Chosen) -> None:
        changes: dict[str, object] = {}
        if not chosen.timed or chosen.lasting != self._read().lasting:
            changes["tier"] = chosen.lasting
        if chosen.timed:
            changes["temporary.tier"] = chosen.timed
            changes["temporary.until"] = _temporary(chosen).until
        else:
            changes["temporary"] = None
        await self._hub.change_settings(changes)

    async def _recall(self) -> Switch | None:
        try:
            stored = await asyncio.to_thread(self._switch_file.read_bytes)
            return msgspec.json.decode(stored, type=Switch)
        except OSError, msgspec.DecodeError:
            return None

    async def _remember(self, switch: Switch | None) -> None:
        # The tier has changed by now. Without the record, the next switch still goes the right way.
        with suppress(OSError):
            if switch:
                await asyncio.to_thread(write_atomically, self._switch_file, msgspec.json.encode(switch))
            else:
                await asyncio.to_thread(self._switch_file.unlink)


def scope_of(hub: Hub, session: Session | None) -> Scope:
    """One session's scope, or with None the default's."""
    if session:
        return SessionScope(hub, session)
    return DefaultScope(hub)


def _last_switches(_: Hub) -> WeakKeyDictionary[Session, Switch | None]:
    return WeakKeyDictionary()


def _temporary(chosen: Chosen) -> TemporaryTier:
    if chosen.until is None:
        return TemporaryTier()
    return TemporaryTier(tier=chosen.timed, until=datetime.fromtimestamp(chosen.until).astimezone())
