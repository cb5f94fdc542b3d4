"""Relays a WebSocket byte for byte.

mitmproxy's own layer re-encodes every frame, corrupts a long non-ASCII message when it is edited, reports
a dead socket as a clean close, and keeps every message for good. Its hooks can mend none of that.
"""

from collections import deque
from collections.abc import Awaitable

from mitmproxy import http
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers.websocket import WebsocketLayer

from pitap.proxy.mitm.handler import Handler, Wait, handler_of

_KEPT_MESSAGES = 1000


def socket_layer(context: Context, flow: http.HTTPFlow) -> Layer:
    if Handler.hosted:
        return SharedSocketLayer(context, flow)
    return ExactSocketLayer(context, flow)


class ExactSocketLayer(Layer):
    """Passes bytes on as they came, unless the flow's relay says otherwise."""

    def __init__(self, context: Context, flow: http.HTTPFlow) -> None:
        super().__init__(context)
        self._flow = flow
        self._handler = handler_of(context.client)
        self._relay = self._handler.plan(flow).relay
        self._open = True

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not self._open:
            return
        if isinstance(event, events.ConnectionClosed):
            yield from self._close(by_client=event.connection is self.context.client)
        elif isinstance(event, events.DataReceived):
            if event.connection is self.context.client:
                yield from self._from_client(event.data)
            else:
                yield from self._from_server(event.data)
        own_frames = self._relay.for_client() if self._relay else b""
        if own_frames:
            yield commands.SendData(self.context.client, own_frames)

    def _from_server(self, data: bytes) -> CommandGenerator[None]:
        if not self._relay:
            yield commands.SendData(self.context.client, data)
            return
        passed = self._relay.from_server(data)
        if passed is None:
            yield from self._close(by_client=False)
            return
        if passed:
            yield commands.SendData(self.context.client, passed)
        yield from self._send_upstream(self._relay.for_server())

    def _from_client(self, data: bytes) -> CommandGenerator[None]:
        if self._relay:
            yield from self._send_upstream(self._relay.from_client(data))
        else:
            yield commands.SendData(self.context.server, data)

    def _send_upstream(self, work: Awaitable[bytes | None] | None) -> CommandGenerator[None]:
        if not work:
            return
        wait = Wait(work)
        yield wait
        if wait.result is None:
            yield from self._close(by_client=False)
        elif wait.result:
            yield commands.SendData(self.context.server, wait.result)

    def _close(self, by_client: bool) -> CommandGenerator[None]:
        self._open = False
        self._flow.live = False
        if self._relay:
            self._relay.closed(self._handler.closer(by_client))
        self._relay = None
        # No close frame is made up, so a cut looks cut.
        yield commands.CloseConnection(self.context.server)
        yield commands.CloseConnection(self.context.client)


class HookedSocketLayer(WebsocketLayer):
    """mitmproxy's own layer, except that a cut looks cut and only the latest messages are kept."""

    def relay_messages(self, event: events.Event) -> CommandGenerator[None]:
        cut = isinstance(event, events.ConnectionClosed)
        for command in super().relay_messages(event):
            if not (cut and isinstance(command, commands.SendData)):
                yield command
        assert self.flow.websocket
        del self.flow.websocket.messages[:-_KEPT_MESSAGES]


class SharedSocketLayer(Layer):
    """For a stock mitmproxy: pitap's layer faces the client, and mitmproxy's own faces the server.

    Other addons then see each message as pitap has edited it, and can change, drop or inject messages.
    """

    def __init__(self, context: Context, flow: http.HTTPFlow) -> None:
        super().__init__(context)
        self._ours = ExactSocketLayer(context, flow)
        self._theirs = HookedSocketLayer(context, flow)
        self._waiting: dict[commands.Command, Layer] = {}

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        pending = deque([(self._recipient(event), event)])
        while pending:
            child, event = pending.popleft()
            for command in child.handle_event(event):
                passed_across = self._across(child, command)
                if passed_across:
                    pending.append(passed_across)
                    continue
                if command.blocking:
                    self._waiting[command] = child
                yield command

    def _recipient(self, event: events.Event) -> Layer:
        if isinstance(event, events.CommandCompleted):
            return self._waiting.pop(event.command)
        if isinstance(event, events.ConnectionEvent) and event.connection is self.context.client:
            return self._ours
        return self._theirs

    def _across(self, sender: Layer, command: commands.Command) -> tuple[Layer, events.Event] | None:
        """The other layer and its event, if the command is for the side on which that layer stands."""
        if not isinstance(command, commands.ConnectionCommand):
            return None
        for_server = command.connection is self.context.server
        if for_server != (sender is self._ours):
            return None
        recipient = self._theirs if for_server else self._ours
        source = self.context.client if for_server else self.context.server
        if isinstance(command, commands.SendData):
            return recipient, events.DataReceived(source, command.data)
        return recipient, events.ConnectionClosed(source)
