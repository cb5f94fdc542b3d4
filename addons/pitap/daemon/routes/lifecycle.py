"""Whether the daemon is there, and stopping it."""

from pitap.daemon.api import Endpoint


class Ping(Endpoint):
    def post(self) -> None:
        self.reply({})


class Stop(Endpoint):
    def post(self) -> None:
        self.reply({})
        self.hub.stopping.set()


ROUTES = [("/ping", Ping), ("/stop", Stop)]
