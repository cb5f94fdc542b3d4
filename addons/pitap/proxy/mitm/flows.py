"""What an addon can do with a flow, beyond mitmproxy's hooks."""

import math
from collections.abc import Awaitable, Callable

from mitmproxy import http

from pitap.proxy.dialer import DialError
from pitap.proxy.mitm.handler import Handler, OwnServer, Relay, handler_of
from pitap.wire.turn import Closer


def is_hosted() -> bool:
    """Whether the addons run in a stock mitmproxy, where other people's may edit a request after them."""
    return Handler.hosted


def serve_with(flow: http.HTTPFlow, server: OwnServer) -> None:
    """Have pitap itself be the server for this flow. Call it from `requestheaders` or `request`.

    The server gets a connection of its own, on which mitmproxy sends the request and reads the answer as
    HTTP/1.1, so it may stream or upgrade to a WebSocket. Every hook fires as for any other flow, a slow
    client slows the server, and a client that leaves ends the connection. `own_answers` has a ready server.
    """
    handler_of(flow.client_conn).plan(flow).server = server


def relay_with(flow: http.HTTPFlow, relay: Relay) -> None:
    """Pass the WebSocket that this flow opens through `relay`. Call it from `responseheaders`."""
    handler_of(flow.client_conn).plan(flow).relay = relay


def watch_answer(flow: http.HTTPFlow, observer: Callable[[bytes], None]) -> None:
    """Show the answer's body to `observer`, which must not raise. Call it from `responseheaders`.

    A streamed piece is shown once it has gone to the client.
    """
    handler_of(flow.client_conn).plan(flow).observer = observer


def hold_answer(flow: http.HTTPFlow, review: Callable[[], Awaitable[bool]]) -> None:
    """Keep the answer from the client until it is whole. Call it from `responseheaders`.

    If `review` then returns True, the answer is dropped and `flow.request` is sent again, as it now is.
    """
    assert flow.response
    flow.response.stream = False
    handler_of(flow.client_conn).plan(flow).review = review


def staleness_check(flow: http.HTTPFlow) -> Callable[[], bool]:
    """A function that tells whether sleep or a change of network may have killed the flow's connection."""
    upstream = handler_of(flow.client_conn).dialled.get(flow.server_conn)
    return lambda: upstream is not None and upstream.is_stale(max_idle=math.inf)


def dial_error(flow: http.HTTPFlow) -> DialError | None:
    """Why a failed flow got no connection, if that was the cause."""
    return handler_of(flow.client_conn).dial_error


def closed_by(flow: http.HTTPFlow) -> Closer:
    """Who ended a failed flow."""
    return handler_of(flow.client_conn).closer(client_gone=not flow.client_conn.connected)
