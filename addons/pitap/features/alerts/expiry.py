"""Warns a day ahead of a banked reset that is set to expire unused."""

import time
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.signals import Alert
from pitap.features.alerts.warner import Warner
from pitap.features.quota.service import Quota
from pitap.features.resets.model import Credit, Listing
from pitap.features.resets.service import Resets
from pitap.pi.session import PiSessions
from pitap.util.errors import PitapError
from pitap.util.periods import soon

_LEAD_SECONDS = 86400
# How often the credits are listed for this warning alone, which is when auto-redeem is off.
_LIST_SECONDS = 6 * 3600


class ExpiryWarnings:
    """Goes by the lists that auto-redeem fetches, and by the latest quota reading."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._resets = hub.service(Resets)
        self._listed_at: dict[str, float] = {}

    async def step(self) -> None:
        if not self._hub.settings.get().alerts.warnings:
            return
        for account in await self._hub.service(Backend).credentials.known_accounts():
            await self._list_if_needed(account)
            listing = self._resets.listings.get(account)
            if listing and any(map(_expires_soon, listing.credits)):
                # Auto-redeem and `pitap resets` report a login or a guard that does not work.
                with suppress(PitapError):
                    await self._check(account, listing)

    async def _list_if_needed(self, account: str) -> None:
        settings = self._hub.settings.get()
        if settings.resets.auto_redeem != "off" or not settings.usage.poll:
            return
        reading = self._quota.latest(account)
        if not (reading and reading.details and reading.details.reset_credits):
            return
        if not 0 <= time.time() - self._listed_at.get(account, 0) < _LIST_SECONDS:
            self._listed_at[account] = time.time()
            await self._resets.refresh(account)

    async def _check(self, account: str, listing: Listing) -> None:
        mode = self._hub.settings.get().resets.auto_redeem
        reading = self._quota.latest(account)
        if mode == "useful" and reading is None:
            return
        sessions = [pi for pi in self._hub.service(PiSessions) if pi.session.account == account]
        for plan in (await self._resets.open(account)).plans(listing, reading, mode):
            credit = plan.credit
            if plan.fate not in ("skip", "expire") or not credit.expires_at or not _expires_soon(credit):
                continue
            text = (
                f"A banked reset is set to expire unused at {soon(credit.expires_at, time.time())}. "
                "Do heavy work before then, and redeem it with /openai-resets or `pitap resets redeem`."
            )
            details: dict[str, str | float] = {"credit": credit.id, "expires_at": credit.expires_at}
            alert = Alert("reset_expiring", text, details=details)
            self._hub.service(Warner).warn(f"expiry {credit.id}", credit.expires_at, alert, sessions)


def _expires_soon(credit: Credit) -> bool:
    now = time.time()
    if credit.expires_at is None or credit.obstacle(now):
        return False
    return credit.expires_at - now <= _LEAD_SECONDS
