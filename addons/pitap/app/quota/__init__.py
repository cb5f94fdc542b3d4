"""The latest quota reading of each account, fed by traffic and by the usage endpoint."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.signals import Signal
from pitap.backend import account as endpoints
from pitap.core.errors import PitapError
from pitap.core.quota import API_KEY, Reading
from pitap.core.quota import sources as quota_sources
from pitap.core.wire import Login
from pitap.store.tables import quota as table

# A reading younger than this is shown, and decided on, without asking again.
FRESH_SECONDS = 60


class Quota:
    """Accounts are named by `wire.account_key`."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._backend = hub.service(Backend)
        self._readings: dict[str, Reading] = {}
        self._thinner = table.Thinner()
        self._restoring: asyncio.Task[None] | None = None
        self._refreshing: dict[str, asyncio.Task[Reading | PitapError]] = {}
        # Why an account's last refresh failed, until a reading arrives.
        self.problems: dict[str, PitapError] = {}
        # Sent with the account after each reading, whose rows are by then queued, and each failed refresh.
        self.changed = Signal[[str]](hub.faults)

    def latest(self, account: str | None) -> Reading | None:
        return self._readings.get(account or "")

    def accounts(self) -> list[str]:
        """The Codex accounts with a reading, the most recently read first."""
        return [account for account in reversed(self._readings) if account != API_KEY]

    def default_account(self) -> str | None:
        """pi's account, or else the one last read, which may be another client's."""
        return self.logged_in_account() or next(iter(self.accounts()), None)

    def logged_in_account(self) -> str | None:
        """Reads one small file."""
        return next(iter(self._backend.credentials.accounts()), None)

    def observe(
        self, login: Login | None, account: str | None, headers: Mapping[str, Any], error: Mapping[str, Any]
    ) -> None:
        """Take what an answer's headers and its `error` object, if any, say."""
        if login == "api_key":
            self.record(API_KEY, quota_sources.from_api_headers(headers, time.time()))
        elif login == "codex" and account:
            self.record(account, quota_sources.from_error(error, headers, time.time()))

    def record(self, account: str, new: Reading) -> None:
        if not (new.buckets or new.details or new.rate_limits or new.credits):
            return
        now = time.time()
        reading = self._readings[account] = new.over(self._readings.pop(account, Reading()), now)
        if new.at:
            self.problems.pop(account, None)
        rows = [
            row
            for bucket in new.buckets.values()
            if reading.buckets[bucket.id].at == bucket.at
            for window in bucket.windows
            for row in self._thinner.worth_storing(
                table.Row(bucket.at, account, bucket.id, window.seconds, window.used_percent, window.reset_at)
            )
        ]
        if rows:
            self._hub.ledger.write(lambda db: table.insert(db, rows))
        self._hub.ledger.write(lambda db: table.save_latest(db, account, now, reading))
        self.changed.send(account)

    async def restore(self) -> None:
        """Load the readings of earlier runs, once."""
        self._restoring = self._restoring or self._hub.spawn(self._restore(), "quota")
        await asyncio.wait([self._restoring])

    async def _restore(self) -> None:
        if not self._hub.paths.ledger.exists():
            return
        stored = await self._hub.ledger.read(table.latest)
        for account, reading in self._readings.items():
            stored[account] = reading.over(stored.pop(account, Reading()), time.time())
        self._readings = stored
        for account in list(stored):
            self.changed.send(account)

    async def current(self, account: str) -> Reading:
        """The latest reading if it is fresh, or else a new one."""
        reading = self.latest(account)
        return (
            reading
            if reading and reading.is_fresh(time.time(), FRESH_SECONDS)
            else await self.refresh(account)
        )

    async def refresh(self, account: str, *, share: bool = True) -> Reading:
        """Ask the endpoint. With `share`, a request that is already under way will do."""
        task = self._refreshing.get(account)
        if not share or not task or task.done():
            task = self._refreshing[account] = self._hub.spawn(self._fetch(account), "quota")
        result = await asyncio.shield(task)
        if isinstance(result, PitapError):
            raise result
        return result

    async def _fetch(self, account: str) -> Reading | PitapError:
        await self.restore()
        try:
            credential = await self._backend.credentials.get("codex", account)
            client = await self._backend.client()
            asked_at = time.time()
            document = await endpoints.usage(client, credential)
        except PitapError as error:
            self.problems[account] = error
            self.changed.send(account)
            return error
        self.record(account, quota_sources.from_endpoint(document, asked_at))
        return self._readings[account]
