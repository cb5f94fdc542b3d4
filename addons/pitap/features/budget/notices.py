"""Tells each session, once in a day or a window, where it stands with the budget."""

import time
from collections.abc import Hashable

from pitap.app.hub import Hub
from pitap.app.signals import Alert, Notice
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
        text = breach.message(time.time())
        session = exchange.origin.session
        if self._is_new((session, subject), breach.gauge.until):
            self._hub.hooks.notice.send(Notice(text, session))
        if self._is_new(subject, breach.gauge.until):
            details: dict[str, str | float] = {"level": breach.level, "resets_at": breach.gauge.until}
            self._hub.hooks.alert.send(Alert("budget", text, session, details))

    def tell_of_missing_price(self, exchange: Exchange) -> None:
        """Say that a call could not be counted."""
        turn = exchange.turn
        origin = exchange.origin
        if not is_unpriced(turn):
            return
        if limits.thresholds(self._hub.settings.get(origin.project).budget, "dollars"):
            text = (
                f"Budget: {turn.model or turn.kind} is not counted until you give it a price under [models]."
            )
            if self._is_new((origin.session, text), day_of(time.time()).until):
                self._hub.hooks.notice.send(Notice(text, origin.session))

    def _is_new(self, subject: Hashable, until: float) -> bool:
        """Whether a subject is yet to be told. It then counts as told until the given time."""
        if self._told_until.get(subject, 0) > time.time():
            return False
        remember(self._told_until, subject, until, _REMEMBERED)
        return True
