"""Lists an account's reset credits, and makes the one guarded request that spends one."""

import asyncio
import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.quota import BankedResets, Quota
from pitap.backend import account as endpoints
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError, BadAnswer
from pitap.core.errors import PitapError
from pitap.core.loose import count, name
from pitap.core.quota import Reading
from pitap.core.resets import Attempt, Credit, Listing, Trigger, outcome_of, parse_listing
from pitap.store.reset_guard import Guard, GuardRefused
from pitap.store.reset_records import RecordFile


@dataclass(frozen=True)
class Result:
    attempt: Attempt
    # Why the outcome is unknown, in full.
    problem: str | None
    # The credit's status in the list afterwards.
    credit_status: str | None


class Resets:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        # The latest list of each account. Good for showing; an attempt always lists again.
        self.listings: dict[str, Listing] = {}

    async def open(self, account: str | None) -> Bank:
        credential = await self._hub.service(Backend).credentials.get("codex", account)
        return Bank(self._hub, credential)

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


class Bank:
    """One account's credits. It holds one token, so a change of login cannot move an attempt elsewhere."""

    def __init__(self, hub: Hub, credential: Credential) -> None:
        self._hub = hub
        self._credential = credential
        self.account = credential.account or ""
        self.guard = Guard(credential.account_id or "")
        self.records = RecordFile(hub.paths, self.account)

    async def listing(self) -> Listing:
        client = await self._hub.service(Backend).client()
        listing = parse_listing(await endpoints.reset_credits(client, self._credential), time.time())
        self._hub.service(Resets).listings[self.account] = listing
        return listing

    async def reading(self, *, again: bool = False) -> Reading | None:
        """The quota as it is now, or None: an old reading must not pass for one."""
        quota = self._hub.service(Quota)
        with suppress(PitapError):
            return await (quota.ask_endpoint(self.account) if again else quota.current(self.account))
        return None

    def check(self, credit: Credit, *, later: bool = False) -> None:
        """Raise what would stop an attempt, so that nobody is asked to confirm one that cannot be made."""
        now = time.time()
        self.guard.read().check(credit.id, math.inf if later else now)
        if obstacle := credit.obstacle(now):
            raise PitapError(f"{credit.id} cannot be redeemed: {obstacle}.")
        if self.guard.lock.exists():
            raise GuardRefused(self.guard.lock_advice)
        if any(attempt.credit_id == credit.id for attempt in self.records.read().unsettled()):
            raise PitapError("An attempt at this credit has an unknown outcome. Run `pitap resets retry`.")

    async def redeem(self, credit: Credit, trigger: Trigger, before: Reading | None) -> Result:
        """`credit` must come from a list that was just fetched."""
        self.check(credit)
        windows = before.windows if before else None
        attempt = Attempt(str(uuid.uuid4()), credit.id, trigger, time.time(), before=windows)
        return await self._to_the_end(attempt, credit if trigger == "expiry" else None)

    async def retry(self, attempt: Attempt) -> Result:
        return await self._to_the_end(replace(attempt, retries=attempt.retries + 1), None)

    async def _to_the_end(self, attempt: Attempt, due: Credit | None) -> Result:
        """The attempt goes on, and its outcome is stored, even if whoever asked hangs up."""

        async def run() -> Result | PitapError:
            try:
                return await self._attempt(attempt, due)
            except PitapError as refusal:
                return refusal

        result = await asyncio.shield(self._hub.spawn(run(), "resets"))
        if isinstance(result, PitapError):
            raise result
        return result

    async def _attempt(self, attempt: Attempt, due: Credit | None) -> Result:
        client = await self._hub.service(Backend).client()

        def remember() -> None:
            # Checked under the guard's lock: the user may have disarmed it while the list was fetched.
            if (
                attempt.trigger == "armed"
                and not attempt.retries
                and self.records.read().armed != attempt.credit_id
            ):
                raise PitapError("The credit is no longer armed.")
            self.records.save(attempt)

        await asyncio.to_thread(
            self.guard.reserve, attempt.credit_id, remember, due=due, again=attempt.retries > 0
        )
        problem = None
        try:
            if due and not due.is_due(time.time()):
                attempt.outcome = "not_sent"
            else:
                _settle(
                    attempt, await endpoints.consume(client, self._credential, attempt.credit_id, attempt.key)
                )
        except BackendError as error:
            attempt.cause, problem = error.code or str(error.status or type(error).__name__), str(error)
        await self._save(attempt)
        after, status = await asyncio.gather(self.reading(again=True), self._status(attempt.credit_id))
        attempt.after = after.windows if after else None
        await self._save(attempt)
        return Result(attempt, problem, status)

    async def _save(self, attempt: Attempt) -> None:
        # The outcome still has to reach the user. The stored attempt stays unknown, which a retry settles.
        try:
            await asyncio.to_thread(self.records.save, attempt)
        except PitapError as error:
            self._hub.faults.report("resets", error)

    async def _status(self, credit_id: str) -> str | None:
        with suppress(PitapError):
            credit = (await self.listing()).get(credit_id)
            return credit.status if credit else None
        return None


def _settle(attempt: Attempt, answer: dict[str, object]) -> None:
    code = name(answer.get("code"))
    attempt.outcome, attempt.cause = outcome_of(code), None
    attempt.windows_reset = count(answer.get("windows_reset"))
    if attempt.outcome == "unknown":
        said = f"the unknown code {code}" if code else "no code"
        raise BadAnswer(f"The service answered with {said}.", code=code or "no_code")
