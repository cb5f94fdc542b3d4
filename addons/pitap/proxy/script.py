"""pitap as an addon of a stock mitmweb or mitmdump."""

from collections.abc import Callable

from mitmproxy import addonmanager, ctx

from pitap.app.hub import Hub
from pitap.app.prices import table
from pitap.proxy import server


class Pitap:
    """Holds pitap's addons, and the hub that the daemon would have."""

    def __init__(self, start_jobs: Callable[[Hub], None]) -> None:
        self._hub = Hub()
        self._start_jobs = start_jobs
        self.addons = server.addons(self._hub, password=None, hosted=True)

    def load(self, _loader: addonmanager.Loader) -> None:
        # Not left for `running`: the port opens before that, and a client may be waiting for it.
        ctx.options.update(**server.fixed_options(self._hub))
        self._start_jobs(self._hub)
        table.models()

    def done(self) -> None:
        self._hub.ledger.flush()
