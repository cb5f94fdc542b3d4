"""The latest quota reading of each account, fed by traffic and by the usage endpoint."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.signals import Signal
from pitap.backend import account as endpoints
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError, LoginError
from pitap.features.quota import caps, merging
from pitap.features.quota import sources as quota_sources
from pitap.features.quota import tables as table
from pitap.features.quota.model import API_KEY, DETAILS_SECONDS, Bucket, Reading
from pitap.util.errors import PitapError
from pitap.wire.hosts import Login
from pitap.wire.identity import Identity

# A reading younger than this is shown, and decided on, without asking again.
FRESH_SECONDS = 60
_NO_CAP_STATUSES = (400, 401, 403, 404)


@dataclass(frozen=True)
class BankedResets:
    """An account's reset credits, as `pitap usage` shows them."""

    available: int | None
    next_expiry: float | None = None


class BankedResetsSource(Protocol):
    """Knows more of reset credits than the usage endpoint, which only counts them."""

    async def refresh(self, account: str) -> None:
        """Read them again. A failure is not raised."""

    def banked(self, account: str, reading: Reading | None) -> BankedResets | None:
        """What is known of them, from memory."""


class Quota:
    """Keeps the latest reading of each account. Accounts are named by `wire.account_key`."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._backend = hub.service(Backend)
        self._readings: dict[str, Reading] = {}
        self._thinner = table.Thinner()
        self._restoring: asyncio.Task[None] | None = None
        self._refreshing: dict[str, asyncio.Task[Reading | PitapError]] = {}
        self._cap_asked_at: dict[str, float] = {}
        # Set by the resets feature, if there is one.
        self.banked_resets: BankedResetsSource | None = None
        # Why an account's last refresh failed, until a reading arrives.
        self.problems: dict[str, PitapError] = {}
        # Sent with the account after each reading, whose rows are by then queued, and each failed refresh.
        self.changed = Signal[[str]](hub.faults)
        # Sent after a reading from the endpoint, which alone counts the banked resets.
        self.polled = Signal[[]](hub.faults)

    def latest(self, account: str | None) -> Reading | None:
        return self._readings.get(account or "")

    def allowance(self, account: str | None, model: str | None) -> Bucket | None:
        """The bucket that meters an account's turns on a model."""
        reading = self.latest(account)
        return reading.allowance(model) if reading else None

    def accounts(self) -> list[str]:
        """The Codex accounts with a reading, the most recently read first."""
        return [account for account in reversed(self._readings) if account != API_KEY]

    async def account_to_show(self, identity: Identity) -> str | None:
        """The caller's account. Without one, the last read that is no other pi's, such as Codex CLI's."""
        credentials = self._backend.credentials
        with suppress(LoginError):
            if account := await credentials.account_of(identity):
                return account
        others = await credentials.known_accounts()
        return next((account for account in self.accounts() if account not in others), None)

    def observe(
        self,
        login: Login | None,
        account: str | None,
        headers: Mapping[str, Any],
        error: Mapping[str, Any],
        model: str | None = None,
    ) -> None:
        """Take what an answer's headers and its `error` object, if any, say."""
        if login == "api_key":
            self.record(API_KEY, quota_sources.from_api_headers(headers, time.time()))
        elif login == "codex" and account:
            self.record(account, quota_sources.from_error(error, headers, time.time()), model)

    def record(self, account: str, new: Reading, model: str | None = None) -> None:
        """Merge a reading into the account's, and store it. `model` is that of the turn that brought it."""
        if not (new.buckets or new.details or new.rate_limits or new.credits):
            return
        now = time.time()
        known = self._readings.pop(account, Reading())
        new = merging.attribute(new, known, model)
        reading = merging.merge(new, known, now)
        self._readings[account] = reading
        if new.at and not reading.cap_is_stale(now, FRESH_SECONDS):
            self.problems.pop(account, None)
        rows = self._history_rows(account, new, reading)
        if rows:
            self._hub.ledger.write(lambda db: table.insert(db, rows))
        self._hub.ledger.write(lambda db: table.save_latest(db, account, now, reading))
        self.changed.send(account)

    def _history_rows(self, account: str, new: Reading, merged: Reading) -> list[table.WindowRow]:
        rows = []
        for bucket in new.buckets.values():
            overtaken = merged.buckets[bucket.id].at != bucket.at
            for window in bucket.windows:
                if overtaken and not window.is_cap:
                    continue
                row = table.WindowRow(
                    bucket.at, account, bucket.id, window.seconds, window.used_percent, window.reset_at
                )
                rows += self._thinner.worth_storing(row)
        return rows

    async def restore(self) -> None:
        """Load the readings of earlier runs, once. A failure only shows in `status`."""
        self._restoring = self._restoring or self._hub.spawn(self.reload(), "quota")
        await asyncio.wait([self._restoring])

    async def reload(self) -> None:
        """Take in the stored readings, which another process may have written. Raises if it cannot."""
        if not self._hub.paths.ledger.exists():
            return
        stored = await self._hub.ledger.read(table.latest)
        for account, reading in self._readings.items():
            stored[account] = merging.combine(reading, stored.pop(account, Reading()), time.time())
        self._readings = stored
        for account in list(stored):
            self.changed.send(account)

    async def current(self, account: str) -> Reading:
        """The latest reading if it is fresh, or else a new one."""
        reading = self.latest(account)
        if reading and reading.is_fresh(time.time(), FRESH_SECONDS):
            return reading
        return await self.refresh(account)

    async def refresh(self, account: str) -> Reading:
        """Bring the latest reading up to date. A request that is already under way will do."""
        task = self._refreshing.get(account)
        if not task or task.done():
            task = self._start_fetch(account)
        await _outcome(task)
        return self._readings[account]

    async def ask_endpoint(self, account: str) -> Reading:
        """What the endpoint says now, with nothing from traffic mixed in. For decisions that spend."""
        return await _outcome(self._start_fetch(account))

    def _start_fetch(self, account: str) -> asyncio.Task[Reading | PitapError]:
        self._refreshing[account] = self._hub.spawn(self._fetch(account), "quota")
        return self._refreshing[account]

    async def _fetch(self, account: str) -> Reading | PitapError:
        """Ask for a reading. An error is returned: it belongs to the callers, and is no fault."""
        await self.restore()
        try:
            credential = await self._backend.credentials.of_account(account)
            client = await self._backend.client()
            asked_at = time.time()
            reading = quota_sources.from_endpoint(await endpoints.usage(client, credential), asked_at)
            if reading.is_workspace and not reading.spend_limit:
                reading = await self._add_monthly_cap(account, credential, reading)
        except PitapError as error:
            self.problems[account] = error
            self.changed.send(account)
            return error
        self.record(account, reading)
        self.polled.send()
        return reading

    async def _add_monthly_cap(self, account: str, credential: Credential, reading: Reading) -> Reading:
        """Some workspaces report their cap only at an endpoint of its own, which others refuse."""
        known = self.latest(account)
        had_cap = known is not None and known.spend_limit is not None
        if not had_cap and 0 <= time.time() - self._cap_asked_at.get(account, 0) < DETAILS_SECONDS:
            return reading
        try:
            document = await endpoints.monthly_usage(await self._backend.client(), credential)
        except BackendError as error:
            if error.status not in _NO_CAP_STATUSES:
                if had_cap:
                    # An outage must not look like the cap's removal.
                    raise
                return reading
            document = {}
        self._cap_asked_at[account] = time.time()
        return caps.with_cap(reading, caps.from_monthly_usage(document))


async def _outcome(fetch: asyncio.Task[Reading | PitapError]) -> Reading:
    result = await asyncio.shield(fetch)
    if isinstance(result, PitapError):
        raise result
    return result
