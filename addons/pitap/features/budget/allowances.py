"""What is left of the Codex accounts' quota, as the budget's gauges."""

import asyncio
import math
import time
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.features.budget.limits import Gauge
from pitap.features.quota.service import Quota
from pitap.util.errors import PitapError

# The usage endpoint is asked about an account this often at most.
_ASK_EVERY_SECONDS = 60
_ENDPOINT_TIMEOUT_SECONDS = 5
# For a window that names neither its reset time nor its length.
_USUAL_WINDOW_SECONDS = 3600


class Allowances:
    """The readings of every process that shares the ledger."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._asked_at: dict[str, float] = {}
        # Whether the ledger has been read, and why it could not be last time.
        self.is_known = False
        self.problem: str | None = None

    def read(self) -> asyncio.Task[None]:
        """Read the ledger afresh. A failure is left in `problem`."""
        return self._hub.spawn(self._read(), "budget")

    async def _read(self) -> None:
        try:
            await self._quota.reload()
        except (PitapError, OSError) as error:
            self.problem = str(error)
            self._hub.faults.report("budget", error)
            return
        self.problem = None
        self.is_known = True

    async def ask_endpoint(self, account: str, *, has_stop: bool) -> None:
        """Fetch what traffic does not bring: a monthly credit cap, and for a stop the first reading.

        Only a stop waits for the answer, and only if it has no earlier figure to go by.
        """
        reading = self._quota.latest(account)
        if reading and reading.main:
            is_needed = reading.cap_is_stale(time.time(), _ASK_EVERY_SECONDS)
            has_figure = reading.details is not None
        else:
            is_needed = has_stop
            has_figure = False
        if not is_needed or time.monotonic() - self._asked_at.get(account, -math.inf) < _ASK_EVERY_SECONDS:
            return
        asking = self._hub.spawn(self._refresh(account), "budget")
        if has_stop and not has_figure:
            await asyncio.wait([asking], timeout=_ENDPOINT_TIMEOUT_SECONDS)
        # Set last, so that calls which arrive meanwhile wait for the same answer.
        self._asked_at[account] = time.monotonic()

    async def _refresh(self, account: str) -> None:
        # `pitap usage` shows the failure, and the answer to the turn brings a reading.
        with suppress(PitapError):
            await self._quota.refresh(account)

    def gauges(self, account: str | None, model: str | None) -> list[Gauge]:
        """The running windows of the allowance that a model uses."""
        allowance = self._quota.allowance(account, model)
        if not allowance:
            return []
        gauges = []
        for window in allowance.windows:
            # A window without a reset time has turned over, at the latest, one length after it was read.
            end = window.reset_at or allowance.at + (window.seconds or _USUAL_WINDOW_SECONDS)
            label = allowance.name_for(window.label)
            if end > time.time():
                gauges.append(Gauge("quota", window.left_percent, end, label))
        return gauges

    async def all_gauges(self) -> list[Gauge]:
        """The gauges of the main allowances of pi's accounts, and of the allowances that sessions use."""
        logged_in = await self._hub.service(Backend).credentials.known_accounts()
        uses: list[tuple[str | None, str | None]] = []
        uses += [(account, None) for account in logged_in or self._quota.accounts()[:1]]
        uses += [(session.account, session.model) for session in self._hub.sessions]
        return list(dict.fromkeys(gauge for account, model in uses for gauge in self.gauges(account, model)))
