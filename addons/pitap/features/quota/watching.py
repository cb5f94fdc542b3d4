"""Keeps a reading current while somebody waits for an allowance to come back."""

import math
import time
from contextlib import suppress

from pitap.app.hub import Hub
from pitap.backend.errors import EdgeBlocked
from pitap.features.quota.polling import LONGEST_PAUSE_SECONDS
from pitap.features.quota.service import Quota
from pitap.util.errors import PitapError

# The service's clock and ours differ, so for this long after a reset was due it is asked more often.
_LATE_RESET_SECONDS = 120
_LATE_RESET_PAUSE_SECONDS = 5


class Watch:
    """Asks the usage endpoint on behalf of all who wait, so that ten of them cost no more than one.

    It goes by the wall clock, since timers stand still while the machine sleeps.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._quota = hub.service(Quota)
        self._asked_at: dict[str, float] = {}

    async def look(self, account: str, model: str | None) -> None:
        """Refresh the reading if that is due. A failure is left in `Quota.problems`."""
        await self._quota.restore()
        if self.seconds_to_next_look(account, model) > 0:
            return
        self._asked_at[account] = time.time()
        with suppress(PitapError):
            await self._quota.refresh(account)

    def seconds_to_next_look(self, account: str, model: str | None) -> float:
        """How long the reading of a model's allowance stays good enough."""
        now = time.time()
        allowance = self._quota.allowance(account, model)
        last = self._asked_at.get(account, -math.inf)
        resets = []
        if allowance:
            last = max(last, allowance.at)
            resets = allowance.reset_times
        if last > now:
            # The clock was set back.
            return 0

        pause = self._hub.settings.get().usage.poll_seconds / 2
        if isinstance(self._quota.problems.get(account), EdgeBlocked):
            pause = LONGEST_PAUSE_SECONDS
        elif any(0 <= now - reset < _LATE_RESET_SECONDS for reset in resets):
            pause = min(pause, _LATE_RESET_PAUSE_SECONDS)
        due_at = min([last + pause, *(reset for reset in resets if reset > last)])
        return max(0, due_at - now)
