"""`pitap usage`."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from pitap.app.action import Call, Reply, action
from pitap.app.quota import FRESH_SECONDS, Quota
from pitap.app.quota.report import UsageReport, gather_report
from pitap.app.resets import Resets
from pitap.backend.credentials import login_missing
from pitap.backend.errors import LoginError
from pitap.core.errors import PitapError
from pitap.core.quota import Reading
from pitap.core.quota.wording import format_percent

# Traffic does not tell of the account or its reset credits, which change slowly.
_DETAILS_SECONDS = 900


@action
async def show(
    call: Call, *, refresh: bool = False, check: Annotated[float, Field(ge=0, le=100)] | None = None
) -> Reply:
    """With `check`, the exit status says whether that much of every main window is left."""
    quota = call.hub.service(Quota)
    await quota.restore()
    account = (call.session and call.session.account) or quota.default_account()
    problem = await _bring_up_to_date(call, account, refresh) if account else login_missing("codex")
    report = await gather_report(call, account, problem)
    if problem and not report.reading and not report.rate_limits:
        raise PitapError(" ".join([str(problem), *report.notes]))
    if check is not None:
        return _checked(report, check)
    return Reply(report.data(), report.view, int(bool(account) and isinstance(problem, LoginError)))


async def _bring_up_to_date(call: Call, account: str, force: bool) -> PitapError | None:
    quota, now = call.hub.service(Quota), time.time()
    reading = quota.latest(account)
    # Only the daemon hears of every turn, so only its reading can be relied on without asking.
    if force or not call.hub.daemon or not reading or not reading.is_fresh(now, FRESH_SECONDS):
        return await _refresh(call, account)
    if quota.logged_in_account() is None and not call.session:
        # Another client's traffic brought it, and there is no login to ask with.
        return None
    if reading.details is None:
        return await _refresh(call, account)
    problem = quota.problems.get(account)
    if now - reading.details.at > _DETAILS_SECONDS and not problem:
        call.hub.spawn(_refresh(call, account), "quota")
    return problem if isinstance(problem, LoginError) else None


async def _refresh(call: Call, account: str) -> PitapError | None:
    async def list_credits() -> None:
        # Only for their expiry: the usage answer counts them too.
        with suppress(PitapError):
            await (await call.hub.service(Resets).open(account)).listing()

    listing = call.hub.spawn(list_credits(), "quota")
    try:
        await call.hub.service(Quota).refresh(account)
    except PitapError as problem:
        return problem
    await asyncio.wait([listing], timeout=1)
    return None


def _checked(report: UsageReport, wanted: float) -> Reply:
    shortfall = _shortfall(report.reading, wanted)
    if report.problem:
        shortfall = f"the quota is unknown. {report.problem}".removesuffix(".")
    data = {**report.data(), "check": {"percent": wanted, "passed": not shortfall, "reason": shortfall}}
    verdict = f"Codex: {shortfall}." if shortfall else f"Codex: at least {wanted:g}% is left."
    return Reply(data, lambda: verdict, int(bool(shortfall)))


def _shortfall(reading: Reading | None, wanted: float) -> str | None:
    if not reading or not reading.main:
        return "no usage windows are reported"
    if reading.reached:
        return "the limit is reached"
    for window in reading.windows:
        if window.left_percent < wanted:
            return (
                f"the {window.label} window has {format_percent(window.left_percent)} left, under {wanted:g}%"
            )
    return None
