"""pitap as an addon of a stock mitmweb or mitmdump."""

from collections.abc import Callable

from mitmproxy import ctx

from pitap.app.hub import Hub
from pitap.proxy import server


class Pitap:
    def __init__(self, start_jobs: Callable[[Hub], None]) -> None:
        self._hub = Hub()
        self._start_jobs = start_jobs
        self.addons = server.addons(self._hub)

    def running(self) -> None:
        ctx.options.update(**server.fixed_options(self._hub))
        self._start_jobs(self._hub)

    def done(self) -> None:
        self._hub.ledger.flush()
