"""What the footer and `pitap status --line` say of the day's dollars and of the budget."""

import asyncio
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pitap.features.budget import limits
from pitap.features.budget.gate import Budget, origin_of
from pitap.features.budget.limits import Kind
from pitap.features.budget.spending import Spending
from pitap.pi.line import DIM, RED, YELLOW, Piece
from pitap.pi.session import PiSession
from pitap.settings.budget import BudgetSettings

if TYPE_CHECKING:
    from pitap.app.action import Call

_NEXT_STEPS = {"stop": "stops", "standard": "leaves Fast", "warn": "warns"}
# How long the status line waits for the day's first reading of the ledger.
_LEDGER_TIMEOUT_SECONDS = 0.02


def footer_pieces(pi: PiSession) -> Iterable[Piece]:
    """The day's dollars on an API key, or the budget on quota with the Codex login."""
    budget = pi.hub.service(Budget)
    settings = pi.settings.budget
    login = pi.session.login
    if login == "codex":
        forms = _quota_forms(settings)
        weight = 15
    elif login == "api_key":
        forms = _dollar_forms(budget.spending, settings)
        weight = 55
        if not budget.spending.is_known and not budget.spending.problem:
            budget.spending.read().add_done_callback(lambda _: pi.hub.hooks.footer_changed.send())
    else:
        return
    breaches = budget.breaches(origin_of(pi.session, login))
    if not breaches:
        yield Piece(forms, DIM, weight)
    elif breaches[0].level == "stop":
        yield Piece(forms, RED, weight)
        yield Piece(["new turns are stopped", "stopped"], RED, weight=85)
    else:
        yield Piece(forms, YELLOW, weight=75)


async def status_line(call: Call) -> list[str]:
    """The day's dollars, once there are any."""
    spending = call.hub.service(Budget).spending
    if not spending.is_known:
        await asyncio.wait([spending.read()], timeout=_LEDGER_TIMEOUT_SECONDS)
    if not spending.today().dollars:
        return []
    return _dollar_forms(spending, call.settings.budget)[:1]


def _dollar_forms(spending: Spending, settings: BudgetSettings) -> list[str]:
    if not spending.is_known:
        return []
    today = spending.today()
    spent = limits.amount("dollars", today.dollars)
    if today.unpriced:
        spent += "+"
    elif today.estimated:
        spent = f"~{spent}"
    short = f"API {spent} today"
    step = _gravest_step(settings, "dollars")
    if step is None:
        return [short]
    return [f"{short} (budget {step})", short]


def _quota_forms(settings: BudgetSettings) -> list[str]:
    step = _gravest_step(settings, "quota")
    if step is None:
        return []
    return [f"budget {step}"]


def _gravest_step(settings: BudgetSettings, kind: Kind) -> str | None:
    """What the budget will do, such as `stops at $25.00`."""
    thresholds = limits.thresholds(settings, kind)
    if not thresholds:
        return None
    now = time.time()
    if limits.lifted_until(settings, kind, now) and not limits.has_stop(settings, kind, now):
        return limits.lift_text(settings, kind, now)
    level = max(thresholds, key=limits.LEVELS.index)
    step = f"{_NEXT_STEPS[level]} at {limits.amount(kind, thresholds[level])}"
    if kind == "quota":
        return f"{step} left"
    return step
