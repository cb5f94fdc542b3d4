"""Whether the daemon is there, and stopping it."""

from pitap.app.tools.runner import Tools
from pitap.daemon.api import Endpoint


class Ping(Endpoint):
    def post(self) -> None:
        self.reply({})


class Stop(Endpoint):
    def post(self) -> None:
        finishing = len(self.hub.service(Tools).prepaid)
        unsaved = self.hub.ledger.is_stuck or self.hub.settings.has_unsaved
        self.reply({"finishing": finishing, "unsaved": unsaved})
        self.hub.stopping.set()


ROUTES = [("/ping", Ping), ("/stop", Stop)]
