"""Applies the user's limits to each new turn, from figures kept in memory."""

import asyncio
import time
from collections.abc import Hashable
from pathlib import Path

from pitap.app.hub import Hub
from pitap.app.quota import Quota
from pitap.app.signals import Notice
from pitap.app.tiering import ROUTING_HINT, Tiering
from pitap.core import tiers
from pitap.core.bounded import remember
from pitap.core.draft import Draft
from pitap.core.errors import Refused
from pitap.core.insight import limits
from pitap.core.insight.limits import Breach, Gauge
from pitap.core.insight.periods import Period, day_of
from pitap.core.loose import name
from pitap.core.settings.budget import BudgetSettings
from pitap.core.tier_names import tier_of
from pitap.core.turn import Exchange, Origin
from pitap.core.wire import Login
from pitap.store import reports

_REMEMBERED_NOTICES = 1000


class Budget:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        # Turns from now on are counted as they end, and earlier ones are read from the ledger.
        self._counting_since = time.time()
        self._day = day_of(self._counting_since)
        self._dollars = 0.0
        # The day's API answers that have no price, and so cannot be counted.
        self.unpriced = 0
        self._restoring: asyncio.Task[None] | None = None
        self._told: dict[Hashable, float] = {}

    def start(self) -> None:
        if self._edit in self._hub.edits:
            return
        self._hub.edits.append(self._edit)
        self._hub.service(Tiering).holds.append(self._hold)
        self._hub.signals.turn_ended.connect(self._count)

    async def admit(self, origin: Origin) -> None:
        """Apply the limits to one of pitap's own calls, which may run with no daemon. Raises Refused."""
        self.start()
        await self.restore()
        self._enforce(origin)

    async def restore(self) -> None:
        """Take in what happened before this process started, once."""
        self._restoring = self._restoring or self._hub.spawn(self._restore(), "budget")
        await asyncio.wait([self._restoring])

    async def _restore(self) -> None:
        await self._quota.restore()
        if self._hub.paths.ledger.exists():
            day, earlier = self._day, Period(self._day.since, self._counting_since)
            dollars, unpriced = await self._hub.ledger.read(lambda db: reports.api_spending(db, earlier))
            if self._day == day:
                self._dollars, self.unpriced = self._dollars + dollars, self.unpriced + unpriced

    async def all_gauges(self) -> list[Gauge]:
        """Those of API keys, of pi's stored account, and of the accounts that sessions use."""
        await self.restore()
        accounts = {self._quota.default_account(), *(session.account for session in self._hub.sessions)}
        quota = [gauge for account in accounts for gauge in self._gauges("codex", account)]
        return self._gauges("api_key", None) + quota

    async def remarks(self, settings: BudgetSettings, now: float) -> list[str]:
        """A line for each kind of limit that is lifted or reached."""
        kinds = [kind for kind in limits.KINDS if limits.thresholds(settings, kind)]
        breaches = limits.in_force(settings, await self.all_gauges(), now) if kinds else []
        lines = []
        for kind in kinds:
            if breach := next((one for one in breaches if one.gauge.kind == kind), None):
                lines.append(f"{limits.STATES[breach.level]}: {breach.reason}")
            elif lift := limits.lift_text(settings, kind, now):
                lines.append(f"the limits on {kind} are {lift}")
        return lines

    def _gauges(self, login: Login, account: str | None) -> list[Gauge]:
        now = time.time()
        if login == "api_key":
            return [Gauge("dollars", round(self._today(now), 8), self._day.until)]
        reading = self._quota.latest(account) if login == "codex" else None
        if not reading or not reading.main:
            return []
        # A window without a reset time has turned over, at the latest, one length after it was read.
        ends = [window.reset_at or reading.main.at + (window.seconds or 3600) for window in reading.windows]
        return [
            Gauge("quota", window.left_percent, end, window.label)
            for window, end in zip(reading.windows, ends, strict=True)
            if end > now
        ]

    def _today(self, now: float) -> float:
        if now not in self._day:
            self._day, self._dollars, self.unpriced = day_of(now), 0.0, 0
        return self._dollars

    def _breaches(self, login: Login, account: str | None, project: Path | None) -> list[Breach]:
        return limits.in_force(
            self._hub.settings.get(project).budget, self._gauges(login, account), time.time()
        )

    def _hold(self, login: Login, account: str | None) -> str | None:
        return next(
            (one.reason for one in self._breaches(login, account, None) if one.level == "standard"), None
        )

    def _edit(self, draft: Draft) -> None:
        origin = draft.origin
        if not draft.editable:
            return
        breach = self._enforce(origin)
        # The hold keeps pitap from adding a paid tier. This removes one that the client set itself.
        if (
            breach
            and breach.level == "standard"
            and tier_of(draft.payload.text("service_tier")) in tiers.PAID
        ):
            value = tiers.wire_value("standard", origin.login)
            draft.set("service_tier", value)
            draft.notes.append(breach.reason)
            if origin.login == "codex" and (model := name(draft.model)):
                draft.headers[ROUTING_HINT] = tiers.routing_hint(model, value)

    def _enforce(self, origin: Origin) -> Breach | None:
        """The gravest limit reached, unless that is a stop, which raises Refused."""
        breach = next(iter(self._breaches(origin.login, origin.account, origin.project)), None)
        if breach and breach.level == "stop":
            raise Refused(breach.message(time.time()))
        if breach:
            self._tell(origin, breach)
        return breach

    def _count(self, exchange: Exchange) -> None:
        turn, origin = exchange.turn, exchange.origin
        self._today(time.time())
        if turn.login == "api_key" and turn.started_at in self._day:
            self._dollars += turn.cost_usd or 0
            if turn.cost_usd is None and turn.input_tokens is not None:
                self.unpriced += 1
                if limits.thresholds(self._hub.settings.get(origin.project).budget, "dollars"):
                    text = f"Budget: {turn.model} is not counted until you give it a price under [models]."
                    self._once(text, self._day.until, Notice(text, origin.session))
        if breaches := self._breaches(origin.login, origin.account, origin.project):
            self._tell(origin, breaches[0])

    def _tell(self, origin: Origin, breach: Breach) -> None:
        subject = breach.gauge.window, breach.level, breach.threshold
        self._once(subject, breach.gauge.until, Notice(breach.message(time.time()), origin.session))

    def _once(self, subject: Hashable, until: float, notice: Notice) -> None:
        """Tell each session once in a day or a window."""
        key = notice.session, subject
        if self._told.get(key, 0) <= time.time():
            remember(self._told, key, until, _REMEMBERED_NOTICES)
            self._hub.signals.notice.send(notice)
