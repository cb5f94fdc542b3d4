"""mitmproxy's HTTP layers, with six changes that no hook can make.

- A connection from the dialer has done its TLS handshake already, which is what makes a spare one quick.
  mitmproxy would start another on top of it.
- A flow can be served by pitap itself. An answer that a hook sets has to be whole, so it cannot stream.
- An answer can be watched. mitmproxy has one `stream` callback, which any later addon may replace.
- A held answer can be dropped, and the request sent again.
- A failed connection is reported as the API reports errors. mitmproxy would send a page of HTML.
- A WebSocket is relayed by the layers in `websocket`.
"""

import json
from dataclasses import replace
from functools import partial

from mitmproxy import connection
from mitmproxy.http import Response
from mitmproxy.net.http import http1
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import (
    ErrorCode,
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseProtocolError,
)

from pitap.proxy.dialer import DialError
from pitap.proxy.mitm.handler import Plan, Wait, handler_of
from pitap.proxy.mitm.websocket import socket_layer


class DialledHttpLayer(http.HttpLayer):
    """The requests on one client's connection, which come one at a time."""

    def make_stream(self, stream_id: int) -> CommandGenerator[None]:
        self.streams[stream_id] = PlannedStream(self.context.fork(), stream_id)
        yield from self.event_to_child(self.streams[stream_id], events.Start())

    def get_connection(self, event: http.GetHttpConnection, *, reuse: bool = True) -> CommandGenerator[None]:
        handler = handler_of(self.context.client)
        stream = self.command_sources[event]
        assert isinstance(stream, PlannedStream)
        plan = handler.plan(stream.flow)
        self._forget_closed_connections()
        if not plan.server:
            known = yield from self._sound_connection(event)
            if known:
                del self.command_sources[event]
                yield from self.event_to_child(stream, http.GetHttpConnectionCompleted(event, (known, None)))
                return
        context = self.context.fork()
        server = context.server = connection.Server(address=event.address, tls=event.tls)
        if plan.server:
            handler.openers[server] = partial(handler.connect_to_own, plan.server)
            plan.server = None
        else:
            handler.openers[server] = partial(handler.dial, server, event.tls)
        self.connections[server] = http.HttpClient(context)
        self.waiting_for_establishment[server].append(event)
        yield from self.event_to_child(self.connections[server], events.Start())

    def _sound_connection(self, event: http.GetHttpConnection) -> CommandGenerator[connection.Server | None]:
        """An open connection that suits the request. Any that may be dead is closed."""
        for server, upstream in list(handler_of(self.context.client).dialled.items()):
            if not (server.connected and event.connection_spec_matches(server)):
                continue
            assert isinstance(server, connection.Server)
            if not upstream.is_closing() and not upstream.is_stale():
                return server
            yield commands.CloseConnection(server)
        return None

    def _forget_closed_connections(self) -> None:
        """Each answer of pitap's own has a connection, and a client may stay for thousands of them."""
        still_open = handler_of(self.context.client).transports
        for closed in [known for known in self.connections if known not in still_open]:
            if closed is not self.context.client:
                del self.connections[closed]


class PlannedStream(http.HttpStream):
    """One request and its answer, following the flow's `Plan`."""

    @property
    def _plan(self) -> Plan:
        return handler_of(self.context.client).plan(self.flow)

    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        observer = self._plan.observer
        yield from super().state_stream_response_body(event)
        if observer and isinstance(event, ResponseData):
            observer(event.data)

    def send_response(self, already_streamed: bool = False) -> CommandGenerator[None]:
        assert self.flow.response
        plan = self._plan
        if plan.observer and not already_streamed:
            plan.observer(self.flow.response.raw_content or b"")
        review = plan.review
        plan.review = None
        plan.observer = None
        if review and not already_streamed:
            wait = Wait(review())
            yield wait
            if wait.result:
                yield from self._send_request_again()
                return
        yield from super().send_response(already_streamed)

    def _send_request_again(self) -> CommandGenerator[None]:
        self.flow.response = None
        if (yield from self.check_killed(True)):
            return
        self.server_state = self.state_wait_for_response_headers
        if not (yield from self.make_server_connection()):
            return
        request = self.flow.request
        for event in (
            RequestHeaders(self.stream_id, request, end_stream=False),
            RequestData(self.stream_id, request.raw_content or b""),
            RequestEndOfMessage(self.stream_id),
        ):
            yield http.SendHttp(event, self.context.server)

    def handle_protocol_error(
        self, event: RequestProtocolError | ResponseProtocolError
    ) -> CommandGenerator[None]:
        is_unanswered = not self.flow.response and self.context.client.connected
        if isinstance(event, ResponseProtocolError) and is_unanswered and event.code.http_status_code():
            yield commands.SendData(self.context.client, self._bad_gateway())
            # With this code mitmproxy only hangs up.
            event = replace(event, code=ErrorCode.KILL)
        yield from super().handle_protocol_error(event)

    def _bad_gateway(self) -> bytes:
        # mitmproxy's own message may quote the bytes that it could not parse.
        failure = handler_of(self.context.client).dial_error
        failure = failure or DialError(self.flow.request.host, OSError("it ended with no readable answer"))
        body = json.dumps({"error": {"message": str(failure)}})
        headers = {"Content-Type": "application/json", "Connection": "close"}
        return bytes(http1.assemble_response(Response.make(502, body, headers)))

    def flow_done(self) -> CommandGenerator[None]:
        if not self.flow.websocket:
            yield from super().flow_done()
            return
        self.child_layer = socket_layer(self.context, self.flow)
        self._handle_event = self.passthrough
        yield from self.child_layer.handle_event(events.Start())
        yield http.SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
