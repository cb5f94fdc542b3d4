"""Tells each session, once in a day or a window, where it stands with the budget."""

import time
from collections.abc import Hashable

from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.features.budget import limits
from pitap.features.budget.gate import Budget
from pitap.features.budget.spending import is_unpriced
from pitap.util.bounded import remember
from pitap.util.periods import day_of
from pitap.wire.turn import Exchange

_REMEMBERED = 1000


class Notices:
    """The budget's notices, and which sessions have had them."""

    def __init__(self, hub: Hub, budget: Budget) -> None:
        self._hub = hub
        self._budget = budget
        self._told_until: dict[Hashable, float] = {}

    def tell_of_limits(self, exchange: Exchange) -> None:
        """Name the gravest limit that is reached."""
        breaches = self._budget.breaches(exchange.origin)
        if not breaches:
            return
        breach = breaches[0]
        subject = breach.gauge.window, breach.level, breach.threshold
        self._once(subject, breach.gauge.until, Notice(breach.message(time.time()), exchange.origin.session))

    def tell_of_missing_price(self, exchange: Exchange) -> None:
        """Say that a call could not be counted."""
        turn, origin = exchange.turn, exchange.origin
        if not is_unpriced(turn):
            return
        if limits.thresholds(self._hub.settings.get(origin.project).budget, "dollars"):
            text = (
                f"Budget: {turn.model or turn.kind} is not counted until you give it a price under [models]."
            )
            self._once(text, day_of(time.time()).until, Notice(text, origin.session))

    def _once(self, subject: Hashable, until: float, notice: Notice) -> None:
        key = notice.session, subject
        if self._told_until.get(key, 0) <= time.time():
            remember(self._told_until, key, until, _REMEMBERED)
            self._hub.hooks.notice.send(notice)
