"""Watches how the service takes the sockets, and keeps turns off them where it takes them badly."""

import json
import math
import time

from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.features.native.profiles import EDITS
from pitap.features.native.service import Native, Suspension
from pitap.features.socket.history import History
from pitap.features.socket.losses import lost_history
from pitap.features.socket.session_socket import SessionSocket
from pitap.features.socket.upgrade import UpgradeRefused
from pitap.wire.rejections import Failure
from pitap.wire.turn import Exchange, Origin

_REFUSAL_SECONDS = 3600
_NO_UPGRADES = (400, 404, 405, 426, 501)
_MOST_TIMES_FORGOTTEN = 3
# The statuses of a request that was rejected unread, and perhaps only for the way in which it came.
_REJECTED = (400, 403, 404, 405, 413, 415, 422, 426, 501)
# What a request says is to blame for these, so it would fare no better another way.
_ABOUT_THE_CONTENT = ("context_length_exceeded", "invalid_prompt", "model_not_found", "usage_not_included")
_HISTORY_LOST = (
    "OpenAI counted too few input tokens for the last answer, so the model may not have seen the earlier "
    "conversation: check that answer. pitap has set native.websocket to false, and pi's requests now go as "
    "pi sends them."
)


def may_blame_the_socket(failure: Failure) -> bool:
    """Whether the request was rejected unread, in a way that it might not be as pi sent it."""
    if failure.status not in _REJECTED or failure.code in _ABOUT_THE_CONTENT:
        return False
    return not (failure.rejects_tier or failure.is_about_checkpoint or any(map(failure.rejects, EDITS)))


class SelfCheck:
    """Remembers refusals, and switches the feature off if the service loses history."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._native = hub.service(Native)
        # Turns that a socket rejected, and that are going again as pi sent them.
        self._second_tries: set[Exchange] = set()
        hub.hooks.turn_ended.connect(self._judge_second_try)

    def note_no_socket(self, socket: SessionSocket, origin: Origin, error: OSError) -> None:
        if isinstance(error, UpgradeRefused) and error.status in _NO_UPGRADES:
            self._suspend(origin, str(error))
        else:
            socket.note_failure()

    def note_second_try(self, exchange: Exchange) -> None:
        """Take a rejected turn that goes again as pi sent it. If that works, the socket was to blame."""
        self._second_tries.add(exchange)

    def note_forgotten(self, socket: SessionSocket, origin: Origin) -> None:
        socket.times_forgotten += 1
        if socket.times_forgotten >= _MOST_TIMES_FORGOTTEN:
            socket.times_forgotten = 0
            self._suspend(origin, "the service keeps forgetting the previous response")

    def note_continued(
        self, socket: SessionSocket, exchange: Exchange, earlier: History, later: History
    ) -> None:
        """Check a completed continuation, unless it was pi's own and would have gone so anyway."""
        socket.times_forgotten = 0
        if exchange.payload and "previous_response_id" in exchange.payload.members:
            return
        if not lost_history(earlier, later):
            return
        socket.hang_up()
        suspension = Suspension("OpenAI lost a conversation's history", math.inf)
        self._native.suspensions.append(suspension)
        self._hub.faults.report("websocket", _HISTORY_LOST)
        self._hub.hooks.notice.send(Notice(_HISTORY_LOST, exchange.origin.session, "error"))
        self._hub.spawn(self._switch_off(suspension), "websocket")

    async def _switch_off(self, suspension: Suspension) -> None:
        """Store the switch, which then takes the place of the suspension."""
        profiles = self._hub.settings.get().native.profiles
        changes: dict[str, object] = {"native.websocket": False}
        for name, profile in profiles.items():
            if profile.websocket:
                changes[f"native.profiles.{json.dumps(name, ensure_ascii=False)}.websocket"] = None
        await self._hub.change_settings(changes)
        self._native.suspensions.remove(suspension)

    def _judge_second_try(self, exchange: Exchange) -> None:
        if exchange not in self._second_tries:
            return
        self._second_tries.remove(exchange)
        if exchange.turn.outcome in ("completed", "incomplete"):
            self._suspend(exchange.origin, "the service rejected a request that it then took as pi sent it")

    def _suspend(self, origin: Origin, reason: str) -> None:
        now = time.time()
        current = [suspension for suspension in self._native.suspensions if suspension.until > now]
        suspension = Suspension(f"{reason} (for an hour)", now + _REFUSAL_SECONDS, origin.host, origin.login)
        self._native.suspensions = [*current, suspension]
