"""Whether the daemon is there, and stopping it."""

from pitap.app.tools import Tools
from pitap.daemon.api import Endpoint


class Ping(Endpoint):
    def post(self) -> None:
        self.reply({})


class Stop(Endpoint):
    def post(self) -> None:
        self.reply({"finishing": len(self.hub.service(Tools).prepaid)})
        self.hub.stopping.set()


ROUTES = [("/ping", Ping), ("/stop", Stop)]
