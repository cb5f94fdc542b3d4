"""Whether the daemon is there, and stopping it."""

import msgspec

from pitap.daemon.api import Endpoint


class _Ping(msgspec.Struct):
    # The hosts that a program about to start is likely to call.
    warm: list[str] = []


class Ping(Endpoint):
    def post(self) -> None:
        for host in self.body(_Ping).warm:
            self.hub.signals.traffic_expected.send(host)
        self.reply({})


class Stop(Endpoint):
    def post(self) -> None:
        self.reply({})
        self.hub.stopping.set()


ROUTES = [("/ping", Ping), ("/stop", Stop)]
