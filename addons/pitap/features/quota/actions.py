"""`pitap usage`."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from pitap.app.action import Call, Reply, action
from pitap.backend.credentials import login_missing
from pitap.backend.errors import LoginError
from pitap.features.quota.model import DETAILS_SECONDS, Bucket
from pitap.features.quota.report import UsageReport, gather_report
from pitap.features.quota.results import Check, Readiness, Usage
from pitap.features.quota.service import FRESH_SECONDS, Quota
from pitap.features.quota.watching import Watch
from pitap.features.quota.wording import format_percent
from pitap.util.errors import PitapError, UsageError
from pitap.util.periods import soon

# How often `--wait` asks a daemon, which hears of a redeem or of another client's turn at once.
_DAEMON_STEP_SECONDS = 1
# The same without one, where each step reads the ledger.
_LONGEST_STEP_SECONDS = 10


@action
async def show(
    call: Call,
    *,
    refresh: bool = False,
    check: Annotated[float, Field(ge=0, le=100)] | None = None,
    model: str | None = None,
) -> Reply[Usage]:
    """Show the quota. With `check`, the exit status says whether that much is left for turns on `model`."""
    if model and check is None:
        raise UsageError("--model chooses the allowance that --check looks at. Give --check too.")
    quota = call.hub.service(Quota)
    await quota.restore()
    account = await quota.account_to_show(call.identity)
    problem: PitapError | None = login_missing("codex")
    if account:
        problem = await _bring_up_to_date(call, account, refresh)
    report = await gather_report(call, account, problem)
    if problem and not report.reading and not report.rate_limits:
        raise PitapError(" ".join([str(problem), *report.notes]))
    if check is not None:
        return _checked(report, quota.allowance(account, model), check)
    login_failed = bool(account) and isinstance(problem, LoginError)
    return Reply(report.data(), report.view, int(login_failed))


@action
async def readiness(call: Call, *, percent: float, model: str | None, is_first: bool) -> Reply[Readiness]:
    """What `pitap usage --wait` still has to wait for. A login that does not work is an error."""
    quota = call.hub.service(Quota)
    watch = call.hub.service(Watch)
    account = await call.account()
    if account is None:
        raise login_missing("codex")
    if is_first:
        with suppress(PitapError):
            await quota.refresh(account)
    else:
        await watch.look(account, model)
    problem = quota.problems.get(account)
    if isinstance(problem, LoginError):
        raise problem

    allowance = quota.allowance(account, model)
    obstacle = None
    if problem:
        obstacle = f"the quota is unknown. {problem}".removesuffix(".")
    elif allowance and allowance.reached and allowance.lifts_at:
        obstacle = (
            f"the {allowance.limit_name} limit is reached until {soon(allowance.lifts_at, time.time())}"
        )
    elif allowance:
        obstacle = _shortfall(allowance, percent)

    pause: float = _DAEMON_STEP_SECONDS
    if not call.hub.daemon and problem:
        pause = FRESH_SECONDS
    elif not call.hub.daemon:
        pause = min(watch.seconds_to_next_look(account, model) + 0.1, _LONGEST_STEP_SECONDS)
    longest = 3600 * call.settings.limit.longest_wait_hours
    return Reply(Readiness(obstacle, pause, longest), lambda: obstacle or "")


async def _bring_up_to_date(call: Call, account: str, force: bool) -> PitapError | None:
    """Refresh the reading if it needs it. Returns why it is not a new one, if it should be."""
    quota = call.hub.service(Quota)
    now = time.time()
    reading = quota.latest(account)
    # Only the daemon hears of every turn, so only its reading can be relied on without asking.
    if force or not call.hub.daemon or not reading or not reading.is_fresh(now, FRESH_SECONDS):
        return await _refresh(call, account)
    if await call.account() is None:
        # Another client's traffic brought it, and there is no login to ask with.
        return None
    if reading.details is None:
        return await _refresh(call, account)
    problem = quota.problems.get(account)
    if now - reading.details.at > DETAILS_SECONDS and not problem:
        call.hub.spawn(_refresh(call, account), "quota")
    return problem if isinstance(problem, LoginError) else None


async def _refresh(call: Call, account: str) -> PitapError | None:
    quota = call.hub.service(Quota)
    listing = quota.banked_resets and call.hub.spawn(quota.banked_resets.refresh(account), "quota")
    try:
        await quota.refresh(account)
    except PitapError as problem:
        return problem
    if listing:
        # It adds only the first expiry, which is not worth a long wait.
        await asyncio.wait([listing], timeout=1)
    return None


def _checked(report: UsageReport, allowance: Bucket | None, wanted: float) -> Reply[Usage]:
    shortfall = _shortfall(allowance, wanted)
    if report.problem:
        shortfall = f"the quota is unknown. {report.problem}".removesuffix(".")
    data = report.data()
    data.check = Check(wanted, passed=not shortfall, reason=shortfall)
    title = allowance.title if allowance and allowance.is_side else "Codex"
    verdict = shortfall or f"at least {wanted:g}% is left"
    if not shortfall and not wanted:
        verdict = "no limit is reached"
    return Reply(data, lambda: f"{title}: {verdict}.", int(bool(shortfall)))


def _shortfall(allowance: Bucket | None, wanted: float) -> str | None:
    if allowance is None:
        return "no usage windows are reported"
    if allowance.reached:
        return "the limit is reached"
    for window in allowance.windows:
        if window.left_percent < wanted:
            left = format_percent(window.left_percent)
            return f"the {window.label} window has {left} left, under {wanted:g}%"
    return None
