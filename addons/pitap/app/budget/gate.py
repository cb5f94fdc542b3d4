"""Applies the user's limits to every paid call."""

import asyncio
import time
from dataclasses import replace

from pitap.app.backend import Backend
from pitap.app.budget.spending import Spending
from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.tiering import Tiering
from pitap.core import limits
from pitap.core.errors import Refused
from pitap.core.insight.periods import day_of
from pitap.core.limits import Breach, Gauge, Kind
from pitap.core.settings import Settings
from pitap.core.turn import Origin
from pitap.core.wire import OWN_CLIENT, Login

# How long a call waits for fresher figures when it can do without them.
_REFRESH_TIMEOUT_SECONDS = 0.25
# The ChatGPT sign-in bills no dollars and reports no quota.
_KINDS: dict[Login, Kind] = {"api_key": "dollars", "codex": "quota"}


class Budget:
    """The gate. Where a stop is set it fails closed; where none is, it cannot cost a turn."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self.spending = Spending(hub)
        # Whether the quota readings of earlier runs have been loaded.
        self._quota_is_known = False

    async def prepare(self, origin: Origin) -> None:
        """Bring the figures up to date with the ledger, if the call is under any limit."""
        kind = _KINDS.get(origin.login)
        settings = self._hub.settings.get(origin.project).budget
        if not kind or not limits.thresholds(settings, kind):
            return
        if kind == "dollars":
            reading = self.spending.read()
        elif self._hub.daemon and self._quota_is_known:
            return
        else:
            reading = self._hub.spawn(self._read_quota(), "budget")
        must_know = self._stop_applies(origin) and not self._is_known(origin)
        await asyncio.wait([reading], timeout=None if must_know else _REFRESH_TIMEOUT_SECONDS)

    async def _read_quota(self) -> None:
        await self._quota.restore()
        self._quota_is_known = True

    def admit(self, origin: Origin) -> None:
        """Raises Refused if a stop is reached, or might be."""
        if self._stop_applies(origin):
            self._check_stop(origin)

    def _is_subject(self, origin: Origin) -> bool:
        """Clients that are only observed are counted, but never held back."""
        if origin.client == OWN_CLIENT:
            return True
        return self._hub.service(Tiering).why_unedited(origin.client, origin.host) is None

    def _stop_applies(self, origin: Origin) -> bool:
        kind = _KINDS.get(origin.login)
        settings = self._hub.settings.get(origin.project).budget
        return kind is not None and limits.has_stop(settings, kind, time.time()) and self._is_subject(origin)

    def _is_known(self, origin: Origin) -> bool:
        if origin.login == "api_key":
            return self.spending.is_known
        return self._quota_is_known or self._quota.latest(origin.account) is not None

    def _check_stop(self, origin: Origin) -> None:
        if not self._is_known(origin):
            raise Refused(limits.UNREADABLE)
        gauges = self._gauges(origin.login, origin.account)
        if origin.login == "api_key":
            gauges = [replace(gauge, reserved=self.spending.reserved()) for gauge in gauges]
        now = time.time()
        for breach in limits.in_force(self._hub.settings.get(origin.project).budget, gauges, now):
            if breach.level == "stop":
                raise Refused(breach.message(now))

    def tier_hold(self, origin: Origin) -> str | None:
        """Why no paid tier may be sent, if the `standard` level is reached."""
        for breach in self.breaches(origin):
            if breach.level == "standard":
                return breach.reason
        return None

    def breaches(self, origin: Origin) -> list[Breach]:
        """The limits that the caller has reached and that are not lifted, the gravest first."""
        settings = self._hub.settings.get(origin.project).budget
        kind = _KINDS.get(origin.login)
        if not kind or not limits.thresholds(settings, kind):
            return []
        return limits.in_force(settings, self._gauges(origin.login, origin.account), time.time())

    async def all_gauges(self) -> list[Gauge]:
        """Those of API keys, of pi's accounts, and of the accounts that sessions use."""
        await asyncio.wait([self.spending.read(), self._hub.spawn(self._read_quota(), "budget")])
        logged_in = await self._hub.service(Backend).credentials.known_accounts()
        in_use = [session.account for session in self._hub.sessions]
        accounts = dict.fromkeys([*(logged_in or self._quota.accounts()[:1]), *in_use])
        gauges = [gauge for account in accounts for gauge in self._gauges("codex", account)]
        if self.spending.is_known:
            gauges += self._gauges("api_key", None)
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
            if reached:
                lines.append(f"{limits.STATES[reached[0].level]}: {reached[0].reason}")
            elif lift := limits.lift_text(settings.budget, kind, now):
                lines.append(f"the limits on {kind} are {lift}")
        if limits.has_stop(settings.budget, "dollars", now) and not self.spending.is_known:
            lines.append(f"{limits.STATES['stop']}: {self.spending.problem}")
        return lines

    def _gauges(self, login: Login, account: str | None) -> list[Gauge]:
        now = time.time()
        if login == "api_key":
            return [Gauge("dollars", self.spending.today().dollars, day_of(now).until)]
        reading = self._quota.latest(account)
        if not reading or not reading.main:
            return []
        gauges = []
        for window in reading.windows:
            # A window without a reset time has turned over, at the latest, one length after it was read.
            end = window.reset_at or reading.main.at + (window.seconds or 3600)
            if end > now:
                gauges.append(Gauge("quota", window.left_percent, end, window.label))
        return gauges
