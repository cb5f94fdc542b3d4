"""Plugs the budget into a hub."""

from pitap.app.budget.gate import Budget
from pitap.app.budget.notices import Notices
from pitap.app.hooks import Hooks
from pitap.app.hub import Hub


def register(hub: Hub, hooks: Hooks) -> None:
    budget = hub.service(Budget)
    notices = Notices(hub, budget)
    hooks.prepare.append(budget.prepare)
    hooks.tier_hold.append(budget.tier_hold)
    hooks.admit.append(budget.admit)
    hooks.restrictions.append(budget.restrictions)
    hub.signals.turn_ended.connect(budget.spending.count)
    hub.signals.turn_started.connect(notices.tell_of_limits)
    hub.signals.turn_ended.connect(notices.tell_of_limits)
    hub.signals.turn_ended.connect(notices.tell_of_missing_price)
