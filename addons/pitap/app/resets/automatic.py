"""Redeems a credit that is about to expire, and the armed credit when the limit is hit."""

import asyncio
import time
from dataclasses import dataclass

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.quota import FRESH_SECONDS, Quota
from pitap.app.resets import Bank, Resets
from pitap.app.signals import Notice
from pitap.backend.errors import BackendError, EdgeBlocked, LoginError
from pitap.core.errors import PitapError
from pitap.core.quota import Reading
from pitap.core.resets import Credit, Listing, Trigger, reset_would_lift, why_useless, wording
from pitap.store.reset_guard import GuardRefused
from pitap.store.reset_records import RecordFile

LIST_SECONDS = 300
# Between looks while a credit is due: after a wake the network can take a moment.
DUE_SECONDS = 20
# After a failure that asking again soon will not cure.
LONG_PAUSE = 1800


@dataclass
class _Watch:
    looked_at: float = 0
    pause: float = 0
    # What the last look was for; a new reason does not wait out the pause.
    reason: tuple[str | None, ...] = ()
    # The last credit whose time came and that was dealt with.
    settled: str | None = None
    told: str | None = None


class AutoRedeemer:
    """Goes by the wall clock at every step, since timers stand still while the machine sleeps."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._resets = hub.service(Resets)
        self._quota = hub.service(Quota)
        self._watches: dict[str, _Watch] = {}

    async def step(self) -> None:
        for account in self._hub.service(Backend).credentials.accounts():
            watch = self._watches.setdefault(account, _Watch())
            try:
                await self._step(account, watch)
            except PitapError as error:
                self._failed(watch, error)

    def _failed(self, watch: _Watch, error: PitapError) -> None:
        lasting = isinstance(error, LoginError | EdgeBlocked | GuardRefused)
        urgent = any(watch.reason)
        if lasting:
            watch.pause = FRESH_SECONDS if urgent else LONG_PAUSE
        if urgent:
            self._tell(watch, f"pitap could not redeem a reset credit. {error}")
        # A routine look that failed on the way, as on a laptop that is offline, has cost nothing yet.
        if urgent or lasting or not isinstance(error, BackendError):
            self._hub.faults.report("auto-redeem", error)

    async def _step(self, account: str, watch: _Watch) -> None:
        now, mode = time.time(), self._hub.settings.get().resets.auto_redeem
        armed = RecordFile(self._hub.paths, account).read().armed
        if mode == "off" and not armed:
            return
        due = self._due(self._resets.listings.get(account), now) if mode != "off" else []
        expiring = due[-1].id if due and due[-1].id != watch.settled else None
        hit = armed if reset_would_lift(self._quota.latest(account)) else None
        reason = (expiring, expiring and mode, hit)
        if 0 <= now - watch.looked_at < watch.pause and (reason == watch.reason or not any(reason)):
            return
        watch.looked_at, watch.reason = now, reason
        watch.pause = DUE_SECONDS if any(reason) else LIST_SECONDS

        bank = await self._resets.open(account)
        listing = await bank.listing()
        if armed and await self._redeem_armed(bank, listing, armed, watch):
            return
        if due := self._due(listing, time.time()) if mode != "off" else []:
            watch.reason, watch.pause = (due[-1].id, mode, hit), DUE_SECONDS
            await self._redeem_expiring(bank, listing, due, watch)

    def _due(self, listing: Listing | None, now: float) -> list[Credit]:
        credits = listing.credits if listing else ()
        return [
            each
            for each in credits
            if each.is_due(now) and each.resets_codex_limits and not each.obstacle(now)
        ]

    async def _redeem_expiring(self, bank: Bank, listing: Listing, due: list[Credit], watch: _Watch) -> None:
        state = bank.guard.read()
        credit = next((credit for credit in due if credit.id not in state), None)
        if credit is None or state.blocked_until >= (due[-1].expires_at or 0):
            watch.settled = due[-1].id
            return
        if state.blocked_until > time.time() or not listing.allows_automatic:
            return
        reading = await bank.reading()
        # Read again, because the user may have changed it while the calls above were under way.
        mode = self._hub.settings.get().resets.auto_redeem
        if mode == "useful" and reading is None:
            raise self._quota.problems.get(bank.account) or PitapError("The quota could not be read.")
        if mode == "useful" and (reason := why_useless(reading, time.time())):
            # Weighed again until the credit expires: the limit may yet be hit.
            watch.pause = FRESH_SECONDS
            text = f"A reset credit is left to expire, as {reason}. `pitap resets redeem` spends it."
            self._tell(watch, text, once_for=credit.id)
        elif mode != "off":
            await self._redeem(bank, credit, "expiry", reading)

    async def _redeem_armed(self, bank: Bank, listing: Listing, armed: str, watch: _Watch) -> bool:
        """Whether an attempt was made."""
        credit, state, now = listing.get(armed), bank.guard.read(), time.time()
        if credit is None and (listing.available_count is None or listing.available_count > listing.listed):
            # The list is capped or damaged, so the credit may still be there.
            watch.pause = LIST_SECONDS
            return False
        if credit is None or credit.obstacle(now) or armed in state:
            await asyncio.to_thread(bank.records.arm, None)
            self._tell(watch, "The armed reset credit can no longer be redeemed, so it was disarmed.")
            return False
        if state.blocked_until > now:
            watch.pause = min(state.blocked_until - now, LIST_SECONDS)
            return False
        reading = await bank.reading()
        if reading and reading.reached and reading.main and reading.main.limit_reached is None:
            # Headers give percentages only, and a full window may still be allowed.
            reading = await bank.reading(again=True)
        if not reset_would_lift(reading):
            return False
        await self._redeem(bank, credit, "armed", reading)
        return True

    async def _redeem(self, bank: Bank, credit: Credit, trigger: Trigger, before: Reading | None) -> None:
        attempt = (await bank.redeem(credit, trigger, before)).attempt
        summary = wording.summary(attempt)
        self._hub.signals.notice.send(Notice(summary, level="info" if attempt.spent else "warning"))
        if attempt.outcome == "unknown":
            self._hub.faults.report("auto-redeem", summary)

    def _tell(self, watch: _Watch, text: str, once_for: str | None = None) -> None:
        if watch.told != (once_for or text):
            watch.told = once_for or text
            self._hub.signals.notice.send(Notice(text))
