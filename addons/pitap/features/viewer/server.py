"""mitmweb, in a process of its own, on redacted copies. It has no proxy, and cannot replay a request."""

import asyncio
import socket
import threading
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
from mitmproxy import connection, contentviews, flow, http, options, websocket
from mitmproxy.tools.web.master import WebMaster
from mitmproxy.tools.web.webaddons import open_browser

from pitap.features.viewer.copies import Copy
from pitap.features.viewer.views import Events
from pitap.proxy.mitm.hooks import ServerConnectionHookData
from pitap.util.errors import PitapError
from pitap.util.text import format_count, format_dollars

# The copies hold decoded bodies, which these headers would misdescribe.
_FRAMING = ("content-encoding", "content-length", "transfer-encoding")
# They would run code, make a CA, or end the process.
_UNWANTED_ADDONS = ("scriptloader", "tlsconfig", "errorcheck")


class _NoReplays:
    def server_connect(self, data: ServerConnectionHookData) -> None:
        data.server.error = "pitap's viewer does not send requests"


async def serve(feed: Iterable[bytes], port: int, browse: bool, on_ready: Callable[[str], None]) -> None:
    """Show the lines of the daemon's feed until interrupted."""
    web = WebMaster(options.Options(server=False), with_termlog=False)
    for name in _UNWANTED_ADDONS:
        web.addons.remove(web.addons.get(name))
    web.addons.add(_NoReplays())
    contentviews.add(Events())
    columns = ["icon", "path", "status", "time", "comment"]
    web.options.update(web_port=_free(port), web_open_browser=False, web_columns=columns)
    await web.running()
    on_ready(web.web_url)
    if browse:
        threading.Thread(target=open_browser, args=[web.web_url], daemon=True).start()
    loop = asyncio.get_running_loop()

    async def show(copy: Copy) -> None:
        held = {_flow_id(key) for key in copy.held}
        fresh = flow_of(copy)
        if known := web.view.get_by_id(fresh.id):
            known.set_state(fresh.get_state())
            web.view.update([known])
        else:
            web.view.add([fresh])
        web.view.remove([one for one in web.view.resolve("@all") if one.id not in held])

    def follow() -> None:
        for line in feed:
            # The last line of a daemon that was killed may be cut short.
            with suppress(msgspec.DecodeError):
                asyncio.run_coroutine_threadsafe(show(msgspec.json.decode(line, type=Copy)), loop).result()

    threading.Thread(target=follow, daemon=True).start()
    await asyncio.Event().wait()


def _free(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise PitapError(f"Port {port} is taken. Leave out --port, and a free one is used.") from None


def _flow_id(key: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def flow_of(copy: Copy) -> http.HTTPFlow:
    turn, address = copy.turn, (urlsplit(copy.url).hostname or "", 443)
    started = turn.started_at
    answered, ended = started + (turn.ttft_ms or 0) / 1000, started + (turn.duration_ms or 0) / 1000
    client = connection.Client(peername=("127.0.0.1", 0), sockname=("127.0.0.1", 0), timestamp_start=started)
    shown = http.HTTPFlow(client, connection.Server(address=address))
    shown.id, shown.timestamp_created = _flow_id(copy.key), started
    shown.marked, shown.comment = ":zap:" if copy.edited else "", _comment(copy)
    # The handshake's headers are those of a socket, even where pitap chose one for an HTTP client.
    is_socket = any(name.lower() == "upgrade" for name, _ in copy.request_headers)
    body = copy.body or b""
    shown.request = http.Request.make("GET" if is_socket else "POST", copy.url)
    shown.request.headers, shown.request.raw_content = (
        _headers(copy.request_headers),
        b"" if is_socket else body,
    )
    shown.request.timestamp_start = shown.request.timestamp_end = started
    if is_socket and turn.kind != "handshake":
        shown.response = http.Response.make(101)
        messages = [websocket.WebSocketMessage(1, True, body, started)]
        messages += [websocket.WebSocketMessage(1, False, event, answered) for event in copy.events]
        shown.websocket = websocket.WebSocketData(messages, timestamp_end=ended if turn.outcome else None)
    elif turn.status:
        shown.response = http.Response.make(turn.status)
        events = b"".join(b"data: %s\n\n" % event for event in copy.events)
        shown.response.raw_content = events if turn.events else b"".join(copy.events)
    if shown.response:
        shown.response.headers = _headers(copy.response_headers)
        shown.response.timestamp_start, shown.response.timestamp_end = answered, ended
    if turn.closed_by:
        shown.error = flow.Error(f"{turn.outcome}: closed by the {turn.closed_by}", ended)
    return shown


def _headers(fields: list[tuple[str, str]]) -> http.Headers:
    return http.Headers(
        (name.encode(), value.encode()) for name, value in fields if name.lower() not in _FRAMING
    )


def _comment(copy: Copy) -> str:
    turn = copy.turn
    tokens = f"{format_count(turn.input_tokens)} in, {format_count(turn.output_tokens)} out"
    cost = "≈" * turn.cost_is_equivalent + "~" * turn.cost_is_estimate + format_dollars(turn.cost_usd)
    result = f"turn {turn.id or ''} {turn.outcome}, {tokens}, {cost}" if turn.outcome else "in flight"
    # The flow list shows only the first few words.
    return "; ".join([turn.tier_sent or "no tier", turn.model or "unknown model", *copy.remarks, result])
