"""Opens an account's reset credits, and remembers their latest list."""

import time
from contextlib import suppress

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.signals import Signal
from pitap.features.quota.model import Reading
from pitap.features.quota.service import BankedResets
from pitap.features.resets.account import AccountResets
from pitap.features.resets.model import Listing
from pitap.util.errors import PitapError
from pitap.wire.identity import Identity


class Resets:
    """The way to each account's credits."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # The latest list of each account. Good for showing; an attempt always lists again.
        self.listings: dict[str, Listing] = {}
        # Sent after each new list.
        self.listed = Signal[[]](hub.faults)

    def _keep(self, account: str, listing: Listing) -> None:
        self.listings[account] = listing
        self.listed.send()

    async def open(self, account: str) -> AccountResets:
        """An account's credits, for background work."""
        credential = await self._hub.service(Backend).credentials.of_account(account)
        return AccountResets(self._hub, credential, self._keep)

    async def open_for(self, identity: Identity) -> AccountResets:
        """The credits of a caller's own account."""
        credential = await self._hub.service(Backend).credentials.of(identity, "codex")
        return AccountResets(self._hub, credential, self._keep)

    async def refresh(self, account: str) -> None:
        """List the credits again for `pitap usage`, which can do without them."""
        with suppress(PitapError):
            await (await self.open(account)).listing()

    def banked(self, account: str, reading: Reading | None) -> BankedResets | None:
        """The count and the first expiry, from the latest list."""
        listing = self.listings.get(account)
        if listing is None:
            return None
        available = listing.available_count
        details = reading.details if reading else None
        # The two counts can differ. The list is what a redemption goes by, unless it is the older one.
        if details and details.reset_credits is not None and (available is None or details.at > listing.at):
            available = details.reset_credits
        now = time.time()
        expiries = (credit.expires_at for credit in listing.credits if not credit.obstacle(now))
        return BankedResets(available, next(expiries, None))
