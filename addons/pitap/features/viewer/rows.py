"""Keeps mitmweb's list in step with the daemon's feed."""

import time

from mitmproxy.addons.view import View

from pitap.features.viewer import flows
from pitap.features.viewer.copies import Copy, Limits

_NO_DAEMON = "pitap's daemon is not running. New turns will appear here after `pitap start`."


class Rows:
    """The rows that came from the feed. They outlast a daemon, and opened files are left alone."""

    def __init__(self, view: View) -> None:
        self._view = view
        # Oldest first.
        self._copies: dict[str, Copy] = {}

    def show(self, copy: Copy) -> None:
        """Add a turn, or bring its row up to date."""
        earlier = self._copies.get(copy.key)
        if earlier and copy.body is None:
            copy.body = earlier.body
        self._copies[copy.key] = copy
        fresh = flows.flow_of(copy)
        known = self._view.get_by_id(fresh.id)
        if known:
            known.set_state(fresh.get_state())
            self._view.update([known])
        else:
            self._view.add([fresh])
        self._drop_oldest(copy.limits)

    def connected(self) -> None:
        self._remove(_NO_DAEMON)

    def disconnected(self) -> None:
        """Say that the daemon is gone, and end the turns that it took with it."""
        for copy in list(self._copies.values()):
            if not copy.turn.outcome:
                copy.turn.outcome = "cut"
                copy.turn.closed_by = "proxy"
                self.show(copy)
        self._view.add([flows.notice(_NO_DAEMON, time.time())])

    def _drop_oldest(self, limits: Limits) -> None:
        size = sum(copy.size for copy in self._copies.values())
        while len(self._copies) > limits.turns or (size > limits.size and len(self._copies) > 1):
            oldest = self._copies.pop(next(iter(self._copies)))
            size -= oldest.size
            self._remove(oldest.key)

    def _remove(self, key: str) -> None:
        row = self._view.get_by_id(flows.flow_id(key))
        if row:
            self._view.remove([row])
