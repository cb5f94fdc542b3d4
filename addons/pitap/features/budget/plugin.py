"""Plugs the budget into a hub."""

from pitap.app.hub import Hub
from pitap.features.budget.gate import Budget
from pitap.features.budget.notices import Notices


def register(hub: Hub) -> None:
    budget = hub.service(Budget)
    notices = Notices(hub, budget)
    hub.hooks.prepare.add(budget.prepare)
    hub.hooks.tier_hold.add(budget.tier_hold)
    hub.hooks.admit.add(budget.admit)
    hub.hooks.restrictions.add(budget.restrictions)
    hub.hooks.turn_ended.connect(budget.spending.count)
    hub.hooks.turn_started.connect(notices.tell_of_limits)
    hub.hooks.turn_ended.connect(notices.tell_of_limits)
    hub.hooks.turn_ended.connect(notices.tell_of_missing_price)
