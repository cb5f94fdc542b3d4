"""Applies the user's limits to every paid call."""

import asyncio
import time
from dataclasses import replace

from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.tiers.tiering import Tiering
from pitap.features.budget import limits
from pitap.features.budget.allowances import Allowances
from pitap.features.budget.limits import Breach, Gauge, Kind
from pitap.features.budget.spending import Spending
from pitap.settings import Settings
from pitap.util.errors import Refused
from pitap.wire.hosts import API_HOST, CODEX_HOST, OWN_CLIENT, Login
from pitap.wire.turn import Origin

# How long a call waits for fresher figures when it can do without them.
_REFRESH_TIMEOUT_SECONDS = 0.25
# The ChatGPT sign-in bills no dollars and reports no quota.
_KINDS: dict[Login, Kind] = {"api_key": "dollars", "codex": "quota"}


def origin_of(session: Session, login: Login) -> Origin:
    """The origin that the session's next request would have with this login."""
    host = CODEX_HOST if login == "codex" else API_HOST
    return Origin(
        host, login, session.client, "sse", session.account, session.id, session.project, model=session.model
    )


class Budget:
    """The gate. Where a stop is set it fails closed; where none is, it cannot cost a turn."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.spending = Spending(hub)
        self._allowances = Allowances(hub)
        self._figures: dict[Kind, Spending | Allowances] = {
            "dollars": self.spending,
            "quota": self._allowances,
        }

    async def prepare(self, origin: Origin) -> None:
        """Bring the figures up to date, if the call is under any limit."""
        kind = self._limited_kind(origin)
        if not kind:
            return
        has_stop = self._has_stop(origin, kind)
        await self._read_ledger(kind, has_stop=has_stop)
        if kind == "quota" and origin.account:
            await self._allowances.ask_endpoint(origin.account, has_stop=has_stop)

    async def _read_ledger(self, kind: Kind, *, has_stop: bool) -> None:
        has_figures = self._hub.daemon is not None and self._figures[kind].is_known
        # Every answer brings the daemon the account's whole use, whoever caused it.
        if has_figures and kind == "quota":
            return
        reading = self._figures[kind].read()
        if has_stop and not has_figures:
            await asyncio.wait([reading])
        else:
            await asyncio.wait([reading], timeout=_REFRESH_TIMEOUT_SECONDS)

    def admit(self, origin: Origin) -> None:
        """Let a paid call go ahead. Raises Refused if a stop is reached, or might be."""
        kind = _KINDS.get(origin.login)
        if not kind or not self._is_subject(origin):
            return
        if mistake := self._hub.settings.hold(f"budget.{kind}", origin.project):
            raise Refused(f"{limits.STOPPED}, possibly. {mistake}")
        if not self._has_stop(origin, kind):
            return
        if not self.is_known(kind):
            raise Refused(limits.UNREADABLE)
        stop = self.stop(origin)
        if stop:
            raise Refused(stop.message(time.time()))

    def allows(self, origin: Origin) -> bool:
        """Whether `admit` would let the call through."""
        try:
            self.admit(origin)
        except Refused:
            return False
        return True

    def stop(self, origin: Origin) -> Breach | None:
        """The stop that the caller has reached, counting the turns in flight."""
        kind = _KINDS.get(origin.login)
        if not kind or not self._has_stop(origin, kind):
            return None
        gauges = self._gauges(origin, kind)
        if kind == "dollars":
            gauges = [replace(gauge, reserved=self.spending.reserved()) for gauge in gauges]
        reached = limits.in_force(self._hub.settings.get(origin.project).budget, gauges, time.time())
        return next((breach for breach in reached if breach.level == "stop"), None)

    async def catch_up(self, origin: Origin) -> None:
        """Read the figures if there are none, as after a start or after midnight."""
        kind = self._limited_kind(origin)
        if kind and not self.is_known(kind):
            await self.prepare(origin)

    def is_known(self, kind: Kind) -> bool:
        """Whether the figures are good enough to let a call past a stop.

        The daemon can count on from its last reading of the ledger, because any other process stops
        when the ledger cannot be read.
        """
        figures = self._figures[kind]
        return figures.is_known and (self._hub.daemon is not None or not figures.problem)

    def tier_hold(self, origin: Origin) -> str | None:
        """Why no paid tier may be sent, if the `standard` level is reached."""
        for breach in self.breaches(origin):
            if breach.level == "standard":
                return breach.reason
        return None

    def breaches(self, origin: Origin) -> list[Breach]:
        """The limits that the caller has reached and that are not lifted, the gravest first."""
        kind = self._limited_kind(origin)
        if not kind:
            return []
        settings = self._hub.settings.get(origin.project).budget
        return limits.in_force(settings, self._gauges(origin, kind), time.time())

    def _limited_kind(self, origin: Origin) -> Kind | None:
        """What the caller spends, if there is a limit on it."""
        kind = _KINDS.get(origin.login)
        if kind and limits.thresholds(self._hub.settings.get(origin.project).budget, kind):
            return kind
        return None

    def _has_stop(self, origin: Origin, kind: Kind) -> bool:
        settings = self._hub.settings.get(origin.project).budget
        return limits.has_stop(settings, kind, time.time()) and self._is_subject(origin)

    def _is_subject(self, origin: Origin) -> bool:
        """Clients that are only observed are counted, but never held back."""
        if origin.client == OWN_CLIENT:
            return True
        return self._hub.service(Tiering).why_unedited(origin.client, origin.host) is None

    def _gauges(self, origin: Origin, kind: Kind) -> list[Gauge]:
        if kind == "dollars":
            return [self.spending.gauge()]
        return self._allowances.gauges(origin.account, origin.model)

    async def all_gauges(self) -> list[Gauge]:
        """The gauges of API keys, and of the Codex accounts in use."""
        await asyncio.wait([figures.read() for figures in self._figures.values()])
        gauges = await self._allowances.all_gauges()
        if self.is_known("dollars"):
            gauges.append(self.spending.gauge())
        return gauges

    async def restrictions(self, settings: Settings) -> list[str]:
        """A line for each kind of limit that is reached or lifted."""
        kinds = [kind for kind in limits.KINDS if limits.thresholds(settings.budget, kind)]
        if not kinds:
            return []
        now = time.time()
        breaches = limits.in_force(settings.budget, await self.all_gauges(), now)
        lines = []
        for kind in kinds:
            reached = [breach for breach in breaches if breach.gauge.kind == kind]
            if limits.has_stop(settings.budget, kind, now) and not self.is_known(kind):
                lines.append(f"{limits.STATES['stop']}: {self._figures[kind].problem}")
            elif reached:
                lines.append(f"{limits.STATES[reached[0].level]}: {reached[0].reason}")
            elif lift := limits.lift_text(settings.budget, kind, now):
                lines.append(f"the limits on {kind} are {lift}")
        return lines
