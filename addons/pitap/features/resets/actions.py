"""`pitap resets` and its subcommands."""

import asyncio
import time

from pitap.app.action import Call, Reply, action
from pitap.backend.credentials import login_missing
from pitap.features.quota.service import Quota
from pitap.features.quota.wording import format_moment
from pitap.features.resets import view as reset_view
from pitap.features.resets import wording
from pitap.features.resets.account import AccountResets, Result
from pitap.features.resets.attempts import Attempt
from pitap.features.resets.judging import reset_would_lift
from pitap.features.resets.model import PERIOD
from pitap.features.resets.records import RecordFile
from pitap.features.resets.results import Armed, CreditChoice, CreditPlan, Disarmed, Overview, Redemption
from pitap.features.resets.service import Resets
from pitap.util.errors import PitapError

_NO_DAEMON = "The daemon is not running, so nothing is redeemed automatically. Start it with `pitap start`."


@action
async def show(call: Call) -> Reply[Overview]:
    """The credits by expiry, with what will happen to each."""
    resets = await _open(call)
    listing, reading = await asyncio.gather(resets.listing(), resets.recent_reading())
    now = time.time()
    mode = call.settings.resets.auto_redeem
    records = resets.records.read()
    problem = resets.guard.problem()
    plans = resets.plans(listing, reading, mode)
    notes = []
    if problem:
        notes.append(problem)
    if (listing.available_count or 0) > listing.listed:
        notes.append(
            f"The service counts {listing.available_count} available, and lists only {listing.listed}."
        )
    if records.unsettled():
        notes.append("An attempt's outcome is unknown. `pitap resets retry` settles it.")
    if not call.hub.daemon and any(plan.fate in ("redeem", "skip", "armed") for plan in plans):
        notes.append(_NO_DAEMON)
    data = Overview(
        account=resets.account,
        auto_redeem=mode,
        available_count=listing.available_count,
        armed=records.armed,
        credits=[CreditPlan.of(plan) for plan in plans],
        notes=notes,
    )
    return Reply(data, lambda: reset_view.listing(plans, notes, now))


@action
async def choices(call: Call, *, later: bool = False) -> Reply[list[CreditChoice]]:
    """The credits that can be redeemed, now or `later`, the first to expire first, for a picker."""
    resets = await _open(call)
    now = time.time()
    offered = []
    refusals = []
    for credit in (await resets.listing()).credits:
        if credit.obstacle(now):
            continue
        try:
            resets.check(credit, later=later)
        except PitapError as refusal:
            refusals.append(refusal)
        else:
            offered.append(CreditChoice(credit.id, credit.label, resets.label))
    if refusals and not offered:
        raise refusals[-1]
    if not offered:
        raise PitapError("This account has no reset credit to redeem.")
    return Reply(offered, lambda: "\n".join(choice.label for choice in offered))


@action
async def redeem(call: Call, *, credit: str) -> Reply[Redemption]:
    """Spend one credit. It has to be named, so that the one confirmed is the one spent."""
    resets = await _open(call)
    listing, reading = await asyncio.gather(resets.listing(), resets.fresh_reading())
    chosen = listing.find(credit)
    resets.check(chosen)
    _confirm(call, resets, wording.question(chosen, reading, resets.records.read(), time.time()))
    return _report(await resets.redeem(chosen, "manual", reading))


@action
async def retry(call: Call, *, credit: str | None = None) -> Reply[Redemption]:
    """Repeat the latest attempt of unknown outcome, with its key and its credit."""
    resets = await _open(call)
    unsettled = [
        attempt for attempt in resets.records.read().unsettled() if attempt.credit_id.endswith(credit or "")
    ]
    if not unsettled:
        which = f" at {credit!r}" if credit else ""
        raise PitapError(f"No attempt{which} has an unknown outcome. See `pitap resets history`.")
    attempt = unsettled[-1]
    if time.time() - attempt.started_at > PERIOD:
        # The yes that was given then was for the quota as it was then.
        _confirm(
            call,
            resets,
            f"The attempt at {attempt.credit_id} was made {format_moment(attempt.started_at)}. "
            "If it did not arrive then, the credit is spent now. Repeat it?",
        )
    return _report(await resets.retry(attempt))


@action
async def arm(call: Call, *, credit: str) -> Reply[Armed]:
    """Have the daemon spend one credit when the limit is next hit."""
    resets = await _open(call)
    listing, reading = await asyncio.gather(resets.listing(), resets.recent_reading())
    chosen = listing.find(credit)
    resets.check(chosen, later=True)
    if reset_would_lift(reading, time.time()):
        asked = wording.question(chosen, reading, resets.records.read(), time.time())
        _confirm(call, resets, f"The limit is reached already, so an armed credit is spent at once.\n{asked}")
    replaced = await asyncio.to_thread(resets.records.arm, chosen.id)
    lines = [
        f"Armed {chosen.label}. It is redeemed when the limit is next hit; `pitap resets disarm` stops that.",
        f"Account: {resets.label}",
    ]
    if replaced not in (None, chosen.id):
        lines.append(f"{replaced} is no longer armed.")
    lines.append(wording.CLOCK)
    if not call.hub.daemon:
        lines.append(_NO_DAEMON)
    return Reply(Armed(chosen.id), lambda: "\n".join(lines))


@action
async def disarm(call: Call) -> Reply[Disarmed]:
    """Take back `arm`."""
    records = await _records(call)
    was = await asyncio.to_thread(records.arm, None)
    if was is None:
        return Reply(Disarmed(None), lambda: "No credit was armed.")
    return Reply(Disarmed(was), lambda: f"{was} is no longer armed.")


@action
async def history(call: Call) -> Reply[list[Attempt]]:
    """The attempts, oldest first."""
    attempts = (await _records(call)).read().attempts
    return Reply(attempts, lambda: reset_view.history(attempts))


async def _open(call: Call) -> AccountResets:
    return await call.hub.service(Resets).open_for(call.identity)


def _confirm(call: Call, resets: AccountResets, question: str) -> None:
    call.confirm(f"Account: {resets.label}\n{question}")


async def _records(call: Call) -> RecordFile:
    """The caller's records, which need neither the network nor a login that still works."""
    account = await call.hub.service(Quota).account_to_show(call.identity)
    if not account:
        raise login_missing("codex")
    return RecordFile(call.hub.paths, account)


def _report(result: Result) -> Reply[Redemption]:
    attempt = result.attempt
    data = Redemption(**vars(attempt), problem=result.problem, credit_status=result.credit_status)
    return Reply(
        data, lambda: reset_view.result(attempt, result.problem, result.credit_status), int(not attempt.spent)
    )
