"""Lists one account's reset credits, and makes the guarded request that spends one."""

import asyncio
import math
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.backend import account as endpoints
from pitap.backend.credentials import Credential
from pitap.backend.errors import BackendError, BadAnswer
from pitap.features.quota.model import Reading
from pitap.features.quota.service import Quota
from pitap.features.resets.attempts import Attempt, Trigger, outcome_of
from pitap.features.resets.guard import Guard, GuardRefused, GuardState
from pitap.features.resets.model import Credit, Listing, parse_listing
from pitap.features.resets.plans import Plan, Situation
from pitap.features.resets.records import RecordFile
from pitap.settings.quota import AutoRedeem
from pitap.util.errors import PitapError
from pitap.util.fields import count, name


@dataclass(frozen=True)
class Result:
    """An attempt that has run, with what was learned on the way."""

    attempt: Attempt
    # Why the outcome is unknown, in full.
    problem: str | None
    # The credit's status in the list afterwards.
    credit_status: str | None


class AccountResets:
    """One account's credits. It holds one token, so a change of login cannot move an attempt elsewhere."""

    def __init__(self, hub: Hub, credential: Credential, keep: Callable[[str, Listing], None]) -> None:
        self._hub = hub
        self._credential = credential
        self._keep = keep
        self._quota = hub.service(Quota)
        self.account = credential.account or ""
        self.label = credential.label
        self.records = RecordFile(hub.paths, self.account)
        own_lock = self.records.path.with_suffix(".guard")
        self.guard = Guard(credential.account_id or "", own_lock, credential.profile)

    async def listing(self) -> Listing:
        """Ask the service for the credits."""
        client = await self._hub.service(Backend).client()
        listing = parse_listing(await endpoints.reset_credits(client, self._credential), time.time())
        self._keep(self.account, listing)
        return listing

    async def recent_reading(self) -> Reading | None:
        """The quota for showing: at most a minute old, or None."""
        with suppress(PitapError):
            return await self._quota.current(self.account)
        return None

    async def fresh_reading(self) -> Reading | None:
        """The quota for deciding: what the endpoint says now, or None."""
        with suppress(PitapError):
            return await self._quota.ask_endpoint(self.account)
        return None

    def plans(self, listing: Listing, reading: Reading | None, mode: AutoRedeem) -> list[Plan]:
        """What will happen to each credit if the user does nothing."""
        is_stuck = bool(self.guard.problem())
        state = GuardState() if is_stuck else self.guard.read()
        records = self.records.read()
        situation = Situation(
            listing, reading, records, mode, state, state.blocked_until, time.time(), is_stuck
        )
        return situation.plans()

    def check(self, credit: Credit, *, later: bool = False) -> None:
        """Raise what would stop an attempt, so that nobody is asked to confirm one that cannot be made."""
        now = time.time()
        records = self.records.read()
        again = records.knows_unspent(credit.id)
        self.guard.read().check(credit.id, math.inf if later else now, again=again)
        obstacle = credit.obstacle(now)
        if obstacle:
            raise PitapError(f"{credit.id} cannot be redeemed: {obstacle}.")
        problem = self.guard.problem()
        if problem:
            raise GuardRefused(problem)
        if any(attempt.credit_id == credit.id for attempt in records.unsettled()):
            raise PitapError("An attempt at this credit has an unknown outcome. Run `pitap resets retry`.")

    async def redeem(self, credit: Credit, trigger: Trigger, before: Reading | None) -> Result:
        """Make a new attempt. `credit` must come from a list that was just fetched."""
        self.check(credit)
        windows = before.windows if before else None
        attempt = Attempt(str(uuid.uuid4()), credit.id, trigger, time.time(), before=windows)
        due = credit if trigger == "expiry" else None
        return await self._run_shielded(attempt, due, only_if_armed=trigger == "armed")

    async def retry(self, attempt: Attempt, *, only_if_armed: bool = False) -> Result:
        """Repeat an attempt with its key, which cannot spend a second credit."""
        return await self._run_shielded(replace(attempt, retries=attempt.retries + 1), None, only_if_armed)

    async def _run_shielded(self, attempt: Attempt, due: Credit | None, only_if_armed: bool) -> Result:
        """Run an attempt to its end, and store its outcome, even if whoever asked hangs up."""

        async def run() -> Result | PitapError:
            try:
                # Made first, so that nothing slow comes between the reservation and the request.
                await self._hub.service(Backend).client()
                await asyncio.to_thread(self._reserve, attempt, due, only_if_armed)
            except PitapError as refusal:
                return refusal
            return await self._send(attempt, due)

        result = await asyncio.shield(self._hub.spawn(run(), "resets"))
        if isinstance(result, PitapError):
            raise result
        return result

    def _reserve(self, attempt: Attempt, due: Credit | None, only_if_armed: bool) -> None:
        again = attempt.retries > 0 or self.records.read().knows_unspent(attempt.credit_id)

        def remember() -> None:
            # Checked under the guard's lock: the user or another process may have acted meanwhile.
            records = self.records.read()
            if only_if_armed and records.armed != attempt.credit_id:
                raise PitapError("The credit is no longer armed.")
            if again and not attempt.retries and not records.knows_unspent(attempt.credit_id):
                raise PitapError("Another process has just tried this credit. See `pitap resets history`.")
            self.records.save(attempt)

        self.guard.reserve(attempt.credit_id, remember, due=due, again=again)

    async def _send(self, attempt: Attempt, due: Credit | None) -> Result:
        problem = None
        try:
            if due and not due.is_due(time.time()):
                attempt.outcome = "not_sent"
            else:
                await self._consume(attempt)
        except BackendError as error:
            attempt.cause = error.code or str(error.status or type(error).__name__)
            problem = str(error)
        await self._save(attempt)
        after, status = await asyncio.gather(self.fresh_reading(), self._status(attempt.credit_id))
        attempt.after = after.windows if after else None
        await self._save(attempt)
        return Result(attempt, problem, status)

    async def _consume(self, attempt: Attempt) -> None:
        client = await self._hub.service(Backend).client()
        answer = await endpoints.consume(client, self._credential, attempt.credit_id, attempt.key)
        code = name(answer.get("code"))
        attempt.outcome = outcome_of(code)
        attempt.cause = None
        attempt.windows_reset = count(answer.get("windows_reset"))
        if not attempt.settled:
            said = f"the unknown code {code}" if code else "no code"
            raise BadAnswer(f"The service answered with {said}.", code=code or "no_code")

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
