"""Every use of mitmproxy's internals. tests/proxy/test_patches.py notices when an upgrade moves one.

1. Upstream connections come from our dialer, which chains to a company proxy and keeps one warm.
2. A WebSocket's bytes are relayed as they came. mitmproxy's own layer re-encodes every frame, corrupts
   long non-ASCII messages when they are edited, reports a dead socket as a clean close, and keeps
   every message for good.
3. Streamed events take an express lane from the server's socket to the client's, past the layers.
4. A hook that does not wait is finished on the spot, not some turns of the event loop later.
5. Once a connection is intercepted, its events skip the layers that handled the CONNECT.
6. In the daemon, messages skip the type check that guards against third-party addons, as under `python -O`.
"""

import asyncio
import functools
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from weakref import WeakValueDictionary

from h11._readers import ChunkedReader
from mitmproxy import connection, http, tls
from mitmproxy.proxy import commands, events, layer, layers, mode_servers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import websocket
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.layers.http._http1 import Http1Client
from mitmproxy.proxy.server import ConnectionIO

from pitap.core.codings import whole_chunks
from pitap.core.errors import PitapError
from pitap.core.turn import Closer
from pitap.proxy.dialer import Dialer, Link
from pitap.proxy.tls import Tls

logger = logging.getLogger(__name__)

_READ_SIZE = 2**20
_StockWebsocketLayer = websocket.WebsocketLayer
_StockHandler = mode_servers.ProxyConnectionHandler


def trust_addons(addons: list[object]) -> None:
    """A fixed set of addons needs no search for each hook's methods, and no check of its messages' types."""
    Handler.methods = functools.cache(lambda name: [getattr(a, name) for a in addons if hasattr(a, name)])
    http.MessageData.__post_init__ = lambda _: None  # type: ignore[method-assign]


def install(dialer: Dialer) -> None:
    Handler.dialer, Handler.methods = dialer, None
    vars(mode_servers)["ProxyConnectionHandler"] = Handler
    vars(websocket)["WebsocketLayer"] = SocketLayer


def uninstall() -> None:
    vars(mode_servers)["ProxyConnectionHandler"] = _StockHandler
    vars(websocket)["WebsocketLayer"] = _StockWebsocketLayer


def handler_of(client: connection.Client) -> Handler:
    return Handler.by_client[client.id]


def follows_connect(context: Context) -> bool:
    """Whether the layer being chosen is the first one inside a CONNECT."""
    return isinstance(context.layers[-1], layers.http.HttpStream)


def tunnel(context: Context) -> layer.Layer:
    return layers.TCPLayer(context, ignore=True)


def interception(context: Context) -> layer.Layer:
    outer = layers.ServerTLSLayer(context)
    outer.child_layer = inner = layers.ClientTLSLayer(context)
    inner.child_layer = layers.HttpLayer(context, HTTPMode.transparent)
    return outer


class Relay(Protocol):
    """What watches and edits one WebSocket."""

    def from_server(self, data: bytes) -> None:
        """These bytes have gone to the client."""

    def from_client(self, data: bytes) -> Awaitable[bytes | None] | None:
        """None until a message is whole; then what to send upstream, which is None to hang up."""

    def for_client(self) -> bytes:
        """Frames of our own that can be sent now."""

    def closed(self, by: Closer) -> None: ...


@dataclass
class _Lane:
    """A stream whose bytes may skip the layers whenever `accept` returns what to observe of them."""

    server: connection.Server
    accept: Callable[[bytes], bytes | None]
    observe: Callable[[bytes], object]
    # Called when the bytes are sent, for anything of our own that follows them.
    trailer: Callable[[], bytes] = bytes


@dataclass
class _Wait(commands.StartHook):
    """Lets a layer wait for a coroutine."""

    work: Awaitable[Any]

    def __post_init__(self) -> None:
        self.result: Any = None


@dataclass
class _Resume(commands.StartHook):
    """A hook that had to wait."""

    task: asyncio.Future[None]
    hook: commands.StartHook


class Handler(_StockHandler):
    """One client connection and its upstream connections."""

    dialer: ClassVar[Dialer]
    methods: ClassVar[Callable[[str], list[Callable[..., Any]]] | None]
    by_client: ClassVar[WeakValueDictionary[str, Handler]] = WeakValueDictionary()

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)  # type: ignore[no-untyped-call]
        self.links: dict[connection.Connection, Link] = {}
        self.client_tls: Tls | None = None
        self.relay: Relay | None = None
        self._timed_out = False
        self._passed: deque[Callable[[], object]] = deque()
        self._lane: _Lane | None = None
        self._contexts: dict[connection.Connection, Context] = {}

    async def handle_client(self) -> None:
        self.by_client[self.client.id] = self
        self._top_layer = self.layer.handle_event
        self.layer.handle_event = self._run_layers  # type: ignore[method-assign]
        try:
            await super().handle_client()
        finally:
            # Break the cycles, so that large bodies are freed now and not by a later collection.
            self._lane = self.relay = None
            if self.client_tls:
                self.client_tls.release()

    def skip_connect_layers(self, context: Context) -> None:
        """They only pass events on by now. Call it from a hook of the interception, once that runs."""
        outermost = next(one for one in context.layers if isinstance(one, layers.ServerTLSLayer))
        self._top_layer = outermost.handle_event

    def _run_layers(self, event: events.Event) -> layer.CommandGenerator[None]:
        pending = deque([event])
        while pending:
            for command in _joined(self._top_layer(pending.popleft())):
                if not (isinstance(command, commands.StartHook) and command.blocking):
                    yield command
                    continue
                self._show_passed()
                if (task := asyncio.ensure_future(self.handle_hook(command))).done():
                    task.result()
                    pending.append(events.HookCompleted(command))
                else:
                    yield _Resume(task, command)
        self._show_passed()

    def _show_passed(self) -> None:
        """Observers see a piece of an answer once it has been sent, and before any hook that follows."""
        while self._passed:
            self._passed.popleft()()

    async def hook_task(self, hook: commands.StartHook) -> None:
        if isinstance(hook, _Resume):
            await hook.task
            await self.server_event(events.HookCompleted(hook.hook))
        else:
            await super().hook_task(hook)

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if isinstance(hook, _Wait):
            with _logged():
                hook.result = await hook.work
        elif Handler.methods is None:
            await super().handle_hook(hook)
        else:
            for method in Handler.methods(hook.name):
                with _logged():
                    if waiting := method(*hook.args()):
                        await waiting

    async def on_timeout(self) -> None:
        self._timed_out = True
        await super().on_timeout()

    def closer(self, client_gone: bool) -> Closer:
        """mitmproxy reports its own idle limit as the client hanging up."""
        return "proxy" if self._timed_out else "client" if client_gone else "server"

    def log(self, message: str, level: int = logging.INFO, exc_info: Any = None) -> None:
        # mitmproxy's notes quote the bytes that it could not parse.
        if level >= logging.WARNING:
            super().log(message.partition("b'")[0].partition('b"')[0], level, exc_info)

    async def open_connection(self, command: commands.OpenConnection) -> None:
        server = command.connection
        assert server.address
        server.timestamp_start = time.time()
        try:
            # This task starts eagerly, and its caller has yet to register the connection.
            await asyncio.sleep(0)
            link = await self.dialer.open(*server.address[:2], server.tls)
        except (OSError, PitapError, asyncio.CancelledError) as error:
            server.error = str(error) or "cancelled"
            await self.server_event(events.OpenConnectionCompleted(command, server.error))
            if isinstance(error, asyncio.CancelledError):
                raise
            logger.warning("%s", error)
            return
        server.timestamp_tcp_setup = time.time()
        server.state = connection.ConnectionState.OPEN
        server.peername = link.writer.get_extra_info("peername")
        server.sockname = link.writer.get_extra_info("sockname")
        self.links[server] = link
        self.transports[server] = ConnectionIO(asyncio.current_task(), link.reader, link.writer)
        try:
            await self.server_event(events.OpenConnectionCompleted(command, None))
            if link.tls:
                # mitmproxy only looks whether a handshake is done when data arrives.
                await self.server_event(events.DataReceived(server, b""))
            await self.handle_connection(server)
        finally:
            # What is still unsent belongs to a request that nobody waits for.
            if link.tls and link.writer.transport.get_write_buffer_size():
                link.writer.transport.abort()
            link.writer.close()
            if link.tls:
                link.tls.release()
            del self.links[server]
            self._contexts.pop(server, None)
            server.timestamp_end = time.time()

    def adopt_tls(self, data: tls.TlsData) -> None:
        """Give mitmproxy the session that the dialer has set up."""
        if link := self.links.get(data.conn):
            data.ssl_conn = link.tls  # type: ignore[assignment]
            self._contexts[data.conn] = data.context

    def drop_stale_links(self) -> None:
        """Between requests, close what may be dead, so that the next request gets a new connection."""
        for server, link in self.links.items():
            if link.tls and server.connected and link.is_stale():
                self.close_connection(server)

    async def handle_connection(self, conn: connection.Connection) -> None:
        reader: Any = self.transports[conn].reader
        read, feed = reader.read, reader.feed_data
        link = self.links.get(conn)

        def feed_or_forward(data: bytes) -> None:
            assert link
            # A waiting reader means that the layers have seen all that came before.
            if not (self._lane and reader._waiter and self._forward(self._lane, conn, link, data)):
                link.mark_heard()
                feed(data)

        reader.read, reader._limit = lambda _size: read(_READ_SIZE), _READ_SIZE // 2
        if link and link.tls:
            reader.feed_data = feed_or_forward
        try:
            await super().handle_connection(conn)
        finally:
            del reader.read
            vars(reader).pop("feed_data", None)

    def _forward(self, lane: _Lane, conn: connection.Connection, link: Link, data: bytes) -> bool:
        client = self.transports.get(self.client)
        if conn is not lane.server or not (client and link.tls and self.client_tls):
            return False
        transport = client.writer.transport  # type: ignore[union-attr]
        # A slow reader needs the layers, whose loop pushes back on the server.
        if transport.get_write_buffer_size() or transport.is_closing():
            return False
        plaintext = link.tls.decrypt(data)
        content = None if link.tls.closed or not plaintext else lane.accept(plaintext)
        if content is None:
            link.tls.put_back(data, plaintext)
            return False
        transport.write(self.client_tls.encrypt(plaintext))
        link.mark_heard()
        self.timeout_watchdog.register_activity()
        lane.observe(content)
        if trailer := lane.trailer():
            transport.write(self.client_tls.encrypt(trailer))
        return True

    def stream(self, flow: http.HTTPFlow, observe: Callable[[bytes], object]) -> None:
        """Pass an answer on as it arrives, and show each piece to `observe`, which must not raise."""
        assert flow.response
        server = flow.server_conn
        context = self._contexts.get(server)
        http1 = context.layers[-1] if context else None

        def accept(data: bytes) -> bytes | None:
            assert isinstance(http1, Http1Client)
            body = http1.body_reader
            if not isinstance(body, ChunkedReader) or not flow.live:
                return None
            inside_chunk = (
                http1.buf or body._bytes_in_chunk or body._bytes_to_discard or body._reading_trailer
            )
            return None if inside_chunk else whole_chunks(data)

        lane = _Lane(server, accept, observe) if isinstance(http1, Http1Client) else None

        def through_layers(data: bytes) -> bytes:
            # The lane opens here, when the headers are certain to have gone out, and closes at the end.
            self._lane = lane if data else None
            self._passed.append(functools.partial(observe, data))
            return data

        flow.response.stream = through_layers


@contextmanager
def _logged() -> Iterator[None]:
    """A layer waits for its hook, so a hook that fails must still end."""
    try:
        yield
    except Exception:
        logger.exception("A hook failed.")


def _joined(stream: Iterator[commands.Command]) -> Iterator[commands.Command]:
    """Small writes that follow each other, such as a head and its body, become one system call."""
    held = None
    for command in stream:
        if isinstance(command, commands.Log) and command.level < logging.WARNING:
            continue
        sends = command if isinstance(command, commands.SendData) and len(command.data) < 2**14 else None
        if held and sends and held.connection is sends.connection and len(held.data) < 2**14:
            held.data += sends.data
            continue
        if held:
            yield held
        if not (held := sends):
            yield command
    if held:
        yield held


class SocketLayer(layer.Layer):
    """Relays a WebSocket byte for byte, asking the handler's relay about what the client sends."""

    def __init__(self, context: Context, flow: http.HTTPFlow) -> None:
        super().__init__(context)
        self._flow = flow
        self._handler = handler_of(context.client)
        self._relay = self._handler.relay
        self._open = True

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        client, server, relay = self.context.client, self.context.server, self._relay
        if not self._open:
            return
        if isinstance(event, events.ConnectionClosed):
            yield from self._close(event.connection is client)
        elif not isinstance(event, events.DataReceived):
            return
        elif relay is None:
            yield commands.SendData(server if event.connection is client else client, event.data)
        elif event.connection is not client:
            yield commands.SendData(client, event.data)
            relay.from_server(event.data)
            self._handler._lane = _Lane(server, self._accept, relay.from_server, relay.for_client)
        elif work := relay.from_client(event.data):
            yield (wait := _Wait(work))
            if wait.result is None:
                return (yield from self._close(False))
            if wait.result:
                yield commands.SendData(server, wait.result)
        if relay and self._open and (frames := relay.for_client()):
            yield commands.SendData(client, frames)

    def _accept(self, data: bytes) -> bytes | None:
        return data if self._open and not self._paused else None

    def _close(self, by_client: bool) -> layer.CommandGenerator[None]:
        self._open = self._flow.live = False
        if self._relay:
            self._relay.closed(self._handler.closer(by_client))
        self._relay = None
        # No close frame is made up, so a cut looks cut.
        yield commands.CloseConnection(self.context.server)
        yield commands.CloseConnection(self.context.client)
        if self._flow.websocket:
            self._flow.websocket.timestamp_end = time.time()
            self._flow.websocket.closed_by_client = by_client
        yield websocket.WebsocketEndHook(self._flow)
