"""Whether the daemon is there, and stopping it."""

from pathlib import Path

import msgspec

from pitap.app.activity import Activity
from pitap.app.hub import Hub
from pitap.app.tools.runner import Tools
from pitap.daemon.api import Endpoint
from pitap.pi import policy
from pitap.util.errors import PitapError


class Ping(Endpoint):
    def post(self) -> None:
        self.reply({})


class _ReadyRequest(msgspec.Struct):
    folder: str
    announce: bool = False


class Ready(Endpoint):
    """What pi's bridge asks before a request. After a yes to one that is announced, no restart cuts it."""

    async def post(self) -> None:
        request = self.body(_ReadyRequest)
        folder = Path(request.folder)
        await self.hub.settings.refresh(folder)
        if request.announce:
            await self.hub.service(Activity).announce_request()
        ready = not self.hub.stopping.is_set()
        self.reply({"ready": ready, "policy": policy.of(self.hub.settings, folder)})


class Stop(Endpoint):
    """Stops at once, and says what that costs."""

    def post(self) -> None:
        finishing = len(self.hub.service(Tools).prepaid)
        self.reply({"finishing": finishing, "unsaved": _has_unsaved(self.hub)})
        self.hub.stopping.set()


class _IdleRequest(msgspec.Struct):
    wait: bool = False


class StopIfIdle(Endpoint):
    """Stops only if nothing is lost by it. A caller that hangs up while it waits calls the stop off."""

    async def post(self) -> None:
        if _has_unsaved(self.hub):
            raise PitapError(
                "The daemon holds records or settings that it could not write yet; see `pitap status`. "
                "`pitap restart --now` drops them."
            )
        activity = self.hub.service(Activity)
        if self.body(_IdleRequest).wait:
            await activity.stop_when_idle()
        else:
            await activity.stop_if_idle()
        self.reply({"stopping": self.hub.stopping.is_set()})


def _has_unsaved(hub: Hub) -> bool:
    return hub.ledger.is_stuck or hub.settings.has_unsaved


ROUTES = [("/ping", Ping), ("/ready", Ready), ("/stop", Stop), ("/stop-if-idle", StopIfIdle)]
