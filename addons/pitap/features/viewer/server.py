"""mitmweb, in a process of its own, on redacted copies. It has no proxy, and cannot replay a request."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable

import msgspec
from mitmproxy import contentviews, options
from mitmproxy.tools.web.master import WebMaster

from pitap.app.signals import describe
from pitap.cli import pages
from pitap.features.viewer import page
from pitap.features.viewer.copies import Copy
from pitap.features.viewer.rows import Rows
from pitap.features.viewer.views import Events
from pitap.proxy.mitm.hooks import ServerConnectionHookData

logger = logging.getLogger(__name__)

# They would run code, make a CA, or end the process.
_UNWANTED_ADDONS = ("scriptloader", "tlsconfig", "errorcheck")
_COLUMNS = ["method", "status", "comment", "path", "time"]


class _NoConnections:
    """The page has no Replay, but mitmweb's command line has."""

    def server_connect(self, data: ServerConnectionHookData) -> None:
        data.server.error = "pitap's viewer does not send requests"


async def serve(feed: Iterable[bytes | None], port: int | None, on_ready: Callable[[str], None]) -> None:
    """Show the lines of the daemon's feed until interrupted. None in the feed means that it has no daemon."""
    web = WebMaster(options.Options(server=False), with_termlog=False)
    for name in _UNWANTED_ADDONS:
        web.addons.remove(web.addons.get(name))
    web.addons.add(_NoConnections())
    web.app.add_handlers(".*", page.HANDLERS)
    contentviews.add(Events())
    with pages.listen(port) as probe:
        port = probe.getsockname()[1]
    web.options.update(web_port=port, web_open_browser=False, web_columns=_COLUMNS)
    await web.running()
    on_ready(web.web_url)
    rows = Rows(web.view)
    loop = asyncio.get_running_loop()

    def follow() -> None:
        for line in feed:
            asyncio.run_coroutine_threadsafe(_take(line, rows), loop).result()

    threading.Thread(target=follow, daemon=True).start()
    await asyncio.Event().wait()


async def _take(line: bytes | None, rows: Rows) -> None:
    """Act on one line. One that cannot be shown goes to mitmweb's event log, and the feed goes on."""
    try:
        if line is None:
            rows.disconnected()
        elif line.isspace():
            rows.connected()
        # The last line of a daemon that was killed may be cut short.
        elif line.endswith(b"\n"):
            rows.show(msgspec.json.decode(line, type=Copy))
    except Exception as error:
        logger.error("A turn could not be shown: %s", describe(error))
