"""Redeems a credit that is about to expire, and the armed credit when the limit is hit."""

import asyncio
import time
from typing import NamedTuple

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.signals import Alert, Notice
from pitap.backend.errors import BackendError, EdgeBlocked, LoginError
from pitap.features.quota.model import Reading
from pitap.features.quota.service import FRESH_SECONDS, Quota
from pitap.features.resets import wording
from pitap.features.resets.account import AccountResets
from pitap.features.resets.attempts import Attempt, Records, Trigger
from pitap.features.resets.guard import GuardRefused
from pitap.features.resets.judging import reset_would_lift, why_useless
from pitap.features.resets.model import PERIOD, Credit, Listing
from pitap.features.resets.records import RecordFile
from pitap.features.resets.service import Resets
from pitap.settings.quota import AutoRedeem
from pitap.util.errors import PitapError

LIST_SECONDS = 300
# Between looks while a credit is due: after a wake the network can take a moment.
DUE_SECONDS = 20
# After a failure that asking again soon will not cure.
LONG_PAUSE_SECONDS = 1800
# How long the daemon goes on asking what became of its own attempt at a credit that is gone.
_SETTLING_SECONDS = 3600


class AutoRedeemer:
    """Watches every known account. It goes by the wall clock, since timers stand still during sleep."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._watches: dict[str, _AccountWatch] = {}

    async def step(self) -> None:
        """Act on whatever is due. With nothing due it makes no call."""
        accounts = await self._hub.service(Backend).credentials.known_accounts()
        for account in accounts:
            if account not in self._watches:
                self._watches[account] = _AccountWatch(self._hub, account)
            self._watches[account].is_one_of_several = len(accounts) > 1
            await self._watches[account].step()


class _Occasion(NamedTuple):
    """Why to look before the routine time. A new occasion does not wait out the pause."""

    # The credit in its last ten minutes, and the setting to weigh it under.
    expiring: tuple[str, AutoRedeem] | None = None
    # The armed credit, if the limit is hit.
    armed: str | None = None


class _AccountWatch:
    """Auto-redeem for one account."""

    def __init__(self, hub: Hub, account: str) -> None:
        self._hub = hub
        self._account = account
        self._label: str | None = None
        self.is_one_of_several = False
        self._resets = hub.service(Resets)
        self._quota = hub.service(Quota)
        self._records = RecordFile(hub.paths, account)
        self._looked_at = 0.0
        self._pause = 0.0
        self._occasion = _Occasion()
        # The last credit whose time came and that the guard will not allow.
        self._given_up: str | None = None
        self._told: str | None = None

    @property
    def _mode(self) -> AutoRedeem:
        """Read at each use, because the user may change it while a call is under way."""
        if self._hub.settings.hold("resets"):
            return "off"
        return self._hub.settings.get().resets.auto_redeem

    async def step(self) -> None:
        await self._hub.settings.refresh()
        if self._hub.settings.hold("resets"):
            return
        try:
            armed = self._records.read().armed
            if (armed or self._mode != "off") and self._is_time(armed):
                await self._look(armed)
        except PitapError as error:
            self._failed(error)

    def _is_time(self, armed: str | None) -> bool:
        if not 0 <= time.time() - self._looked_at < self._pause:
            return True
        occasion = self._current_occasion(armed)
        return any(occasion) and occasion != self._occasion

    def _current_occasion(self, armed: str | None) -> _Occasion:
        now = time.time()
        if not reset_would_lift(self._quota.latest(self._account), now):
            armed = None
        listing = self._resets.listings.get(self._account)
        due = listing.due(now) if listing else []
        if self._mode == "off" or not due or due[-1].id == self._given_up:
            return _Occasion(None, armed)
        return _Occasion((due[-1].id, self._mode), armed)

    def _schedule(self, armed: str | None) -> None:
        self._looked_at = time.time()
        self._occasion = self._current_occasion(armed)
        self._pause = DUE_SECONDS if any(self._occasion) else LIST_SECONDS

    async def _look(self, armed: str | None) -> None:
        self._schedule(armed)
        resets = await self._resets.open(self._account)
        self._label = resets.label
        listing = await resets.listing()
        # The new list may hold a credit that is due.
        self._schedule(armed)
        if await self._settle(resets, listing):
            return
        if armed and await self._redeem_armed(resets, listing, armed):
            return
        if self._mode != "off":
            await self._redeem_expiring(resets, listing)
        problem = resets.guard.problem()
        if problem and listing.listed:
            # Said in `status` long before a credit is due.
            self._hub.faults.report("auto-redeem", problem)

    async def _settle(self, resets: AccountResets, listing: Listing) -> bool:
        """Ask what became of an automatic attempt whose credit is gone. Returns whether it did."""
        now = time.time()
        for attempt in self._records.read().unsettled():
            is_ours = attempt.trigger != "manual" and now - attempt.started_at < _SETTLING_SECONDS
            is_allowed = resets.guard.read().free_at(attempt.credit_id, again=True) <= now
            if is_ours and is_allowed and listing.rules_out(attempt.credit_id, now):
                self._report((await resets.retry(attempt)).attempt)
                return True
        return False

    async def _redeem_armed(self, resets: AccountResets, listing: Listing, armed: str) -> bool:
        """Spend the armed credit if the limit is hit. Returns whether an attempt was made."""
        now = time.time()
        free_at = self._free_at(resets, armed)
        if free_at is None or listing.rules_out(armed, now):
            await asyncio.to_thread(self._records.arm, None)
            self._tell("The armed reset credit can no longer be redeemed, so it was disarmed.")
            return False
        credit = listing.get(armed)
        if credit is None:
            # The list is capped or damaged, so the credit may still be there.
            self._pause_armed(LIST_SECONDS)
            return False
        if free_at > now:
            self._pause_armed(min(free_at - now, LIST_SECONDS))
            return False
        reading = await resets.fresh_reading()
        if not reset_would_lift(reading, time.time()):
            return False
        await self._redeem(resets, credit, "armed", reading)
        return True

    def _pause_armed(self, seconds: float) -> None:
        if not self._occasion.expiring:
            self._pause = seconds

    async def _redeem_expiring(self, resets: AccountResets, listing: Listing) -> None:
        due = listing.due(time.time())
        if not due:
            return
        for credit in due:
            free_at = self._free_at(resets, credit.id)
            if free_at is not None and free_at < (credit.expires_at or 0):
                if free_at <= time.time() and listing.allows_automatic:
                    await self._weigh(resets, credit)
                return
        self._given_up = due[-1].id

    async def _weigh(self, resets: AccountResets, credit: Credit) -> None:
        """Redeem a due credit if the setting and the quota are for it."""
        reading = await resets.fresh_reading()
        await self._hub.settings.refresh()
        if self._mode == "off":
            return
        if self._mode == "useful" and reading is None:
            raise self._quota.problems.get(self._account) or PitapError("The quota could not be read.")
        reason = why_useless(reading, time.time())
        if self._mode == "useful" and reason:
            # Weighed again until the credit expires: the limit may yet be hit.
            self._pause = FRESH_SECONDS
            text = f"A reset credit is left to expire, as {reason}. `pitap resets redeem` spends it."
            self._tell(text, once_for=credit.id)
        elif _was_just_declined(self._records.read(), credit, reading):
            self._pause = FRESH_SECONDS
        else:
            await self._redeem(resets, credit, "expiry", reading)

    def _free_at(self, resets: AccountResets, credit_id: str) -> float | None:
        """When the guard allows an attempt at a credit. None if it never will."""
        state = resets.guard.read()
        earlier = self._records.read().latest(credit_id)
        again = earlier is not None and not earlier.spent
        if credit_id in state and not again:
            return None
        return state.free_at(credit_id, again=again)

    async def _redeem(
        self, resets: AccountResets, credit: Credit, trigger: Trigger, before: Reading | None
    ) -> None:
        earlier = self._records.read().latest(credit.id)
        if earlier and not earlier.settled:
            result = await resets.retry(earlier, only_if_armed=trigger == "armed")
        else:
            result = await resets.redeem(credit, trigger, before)
        self._report(result.attempt)

    def _report(self, attempt: Attempt) -> None:
        summary = wording.summary(attempt)
        if attempt.settled:
            details = {"credit": attempt.credit_id, "outcome": attempt.outcome}
            self._hub.hooks.alert.send(Alert("reset_attempted", summary, details=details))
            went_well = attempt.spent and not wording.shortfall(attempt)
            self._notify(Notice(summary, level="info" if went_well else "warning"))
            return
        self._pause = min(DUE_SECONDS * (attempt.retries + 1), FRESH_SECONDS)
        self._tell(summary, once_for=attempt.key)
        self._hub.faults.report("auto-redeem", summary)

    def _failed(self, error: PitapError) -> None:
        is_lasting = isinstance(error, LoginError | EdgeBlocked | GuardRefused)
        is_urgent = any(self._occasion)
        if is_lasting:
            self._pause = FRESH_SECONDS if is_urgent else LONG_PAUSE_SECONDS
        if is_urgent:
            self._tell(f"pitap could not redeem a reset credit. {error}")
        # A routine look that failed on the way, as on a laptop that is offline, has cost nothing yet.
        if is_urgent or is_lasting or not isinstance(error, BackendError):
            self._hub.faults.report("auto-redeem", error)

    def _tell(self, text: str, once_for: str | None = None) -> None:
        subject = once_for or text
        if self._told != subject:
            self._told = subject
            self._notify(Notice(text))

    def _notify(self, notice: Notice) -> None:
        """Tell every pi, whichever account it is on."""
        if self.is_one_of_several and self._label:
            notice = Notice(f"{self._label}: {notice.text}", level=notice.level)
        self._hub.hooks.notice.send(notice)


def _was_just_declined(records: Records, credit: Credit, reading: Reading | None) -> bool:
    """Whether the service declined this credit minutes ago, and nothing was used since."""
    earlier = records.latest(credit.id)
    if earlier is None or not earlier.declined or time.time() - earlier.started_at > PERIOD:
        return False
    if reading is None:
        return True
    used_then = [window.used_percent for window in earlier.before or ()]
    return used_then == [window.used_percent for window in reading.windows]
