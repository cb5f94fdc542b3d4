"""Keeps the evidence for `pitap why`, and applies the budget."""

from pitap.app.hub import Hub
from pitap.app.insight.budget import Budget
from pitap.app.insight.observer import Observer


def start(hub: Hub) -> None:
    hub.service(Observer).start()
    budget = hub.service(Budget)
    budget.start()
    hub.spawn(budget.restore(), "budget")
