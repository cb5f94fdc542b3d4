"""Gives mitmproxy its upstream connections from pitap's dialer.

No hook can supply a connection: `server_connect` can only change the address or refuse. mitmproxy's own
cannot be opened before a request needs one, and its tunnels ignore a company proxy. So one class is
replaced, with a subclass that opens connections differently and fires the same hooks.
"""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from weakref import WeakValueDictionary

from mitmproxy import connection, http
from mitmproxy.proxy import commands, events, mode_servers, server_hooks
from mitmproxy.proxy.server import ConnectionIO

from pitap.app.hub import Hub
from pitap.proxy.connection import Connection
from pitap.proxy.dialer import Dialer, DialError
from pitap.util.errors import PitapError
from pitap.wire.routes import Route
from pitap.wire.turn import Closer

logger = logging.getLogger(__name__)

_StockHandler = mode_servers.ProxyConnectionHandler

# Plays the server for one flow, on its end of a connection that never leaves this process.
type OwnServer = Callable[[Connection], Coroutine[Any, Any, None]]


class Relay(Protocol):
    """Watches and edits one WebSocket."""

    def from_server(self, data: bytes) -> bytes | None:
        """What to send the client for these bytes, which is None to hang up."""

    def from_client(self, data: bytes) -> Awaitable[bytes | None] | None:
        """None until a message is whole; then what to send upstream, which is None to hang up."""

    def for_client(self) -> bytes:
        """Frames of pitap's own that can be sent now."""

    def for_server(self) -> Awaitable[bytes] | None:
        """Frames of pitap's own for the server, if there are any. Asked after `from_server`."""

    def closed(self, by: Closer) -> None:
        """Called once, when either side has gone."""


@dataclass
class Plan:
    """What the addons have asked for one flow. `flows` describes each part."""

    flow_id: str
    server: OwnServer | None = None
    relay: Relay | None = None
    observer: Callable[[bytes], None] | None = None
    review: Callable[[], Awaitable[bool]] | None = None


@dataclass
class Wait(commands.StartHook):
    """Lets a layer wait for a coroutine. Addons never see it."""

    work: Awaitable[Any]

    def __post_init__(self) -> None:
        # Stays None if the work fails.
        self.result: Any = None


class Handler(_StockHandler):
    """One client's connection, and the upstream connections that serve it."""

    hub: ClassVar[Hub]
    # True inside a stock mitmweb or mitmdump, where there are other people's addons.
    hosted: ClassVar[bool] = False
    by_client: ClassVar[WeakValueDictionary[str, Handler]] = WeakValueDictionary()

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)  # type: ignore[no-untyped-call]
        self.by_client[self.client.id] = self
        # The open connections that came from the dialer.
        self.dialled: dict[connection.Connection, Connection] = {}
        # How to open a connection that is to be more than plain TCP.
        self.openers: dict[connection.Connection, Callable[[], Awaitable[Connection]]] = {}
        self.route = Route()
        self.dial_error: DialError | None = None
        self._plan = Plan("")
        self._timed_out = False

    def plan(self, flow: http.HTTPFlow) -> Plan:
        """The flow's plan. HTTP/1.1 has one flow at a time, so it takes the place of the last."""
        if self._plan.flow_id != flow.id:
            self._plan = Plan(flow.id)
        return self._plan

    def closer(self, client_gone: bool) -> Closer:
        """Who ended the exchange. mitmproxy reports its own idle limit as the client hanging up."""
        if self._timed_out:
            return "proxy"
        if client_gone:
            return "client"
        return "server"

    async def dial(self, server: connection.Server, tls: bool) -> Connection:
        """Connect to a server by this client's way out. Raises DialError."""
        assert server.address
        host, port = server.address[:2]
        opened = await self.hub.service(Dialer).open(host, port, tls, self.route)
        try:
            server.peername = opened.socket.getpeername()
            server.sockname = opened.socket.getsockname()
        except OSError as error:
            opened.abort()
            raise DialError(host, error) from None
        self.dialled[server] = opened
        return opened

    async def connect_to_own(self, serve: OwnServer) -> Connection:
        near, far = socket.socketpair()

        async def run() -> None:
            server_end = await Connection.over(far)
            try:
                await serve(server_end)
            finally:
                server_end.close()

        self.hub.spawn(run(), "own answer")
        return await Connection.over(near)

    def _hang_up(self) -> None:
        """After a layer has failed, as for lack of memory, mitmproxy only logs. The client would wait on."""
        client = self.transports.get(self.client)
        if client and client.handler:
            client.handler.cancel("a layer failed")

    # What follows overrides mitmproxy's methods.

    async def handle_client(self) -> None:
        try:
            await super().handle_client()
        finally:
            # The handler lingers in a cycle until a collection, and must not keep a turn's texts that long.
            self._plan = Plan("")

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if not isinstance(hook, Wait):
            await super().handle_hook(hook)
            return
        try:
            hook.result = await hook.work
        except Exception as error:
            self.hub.faults.report("proxy", error)

    async def on_timeout(self) -> None:
        self._timed_out = True
        await super().on_timeout()

    def log(self, message: str, level: int = logging.INFO, exc_info: Any = None) -> None:
        if exc_info:
            self._hang_up()
        if self.hosted:
            super().log(message, level, exc_info)
        elif level >= logging.WARNING:
            # mitmproxy's notes quote the bytes that it could not parse.
            super().log(message.partition("b'")[0].partition('b"')[0], level, exc_info)

    async def open_connection(self, command: commands.OpenConnection) -> None:
        server = command.connection
        if server.transport_protocol != "tcp" or not server.address:
            await super().open_connection(command)
            return
        hook_data = server_hooks.ServerConnectionHookData(client=self.client, server=server)
        try:
            opened = await self._open(hook_data)
        except (OSError, PitapError) as error:
            logger.warning("%s", error)
            await self._fail(command, hook_data, str(error))
            return
        except asyncio.CancelledError:
            await self._fail(command, hook_data, "connection cancelled")
            raise
        server.timestamp_tcp_setup = time.time()
        server.state = connection.ConnectionState.OPEN
        stream: Any = opened
        self.transports[server] = ConnectionIO(asyncio.current_task(), reader=stream, writer=stream)
        try:
            await self.handle_hook(server_hooks.ServerConnectedHook(hook_data))
            await self.server_event(events.OpenConnectionCompleted(command, None))
            await self.handle_connection(server)
        finally:
            # What is still unsent belongs to a request that nobody waits for. A tunnel's bytes all go out.
            if server.tls:
                opened.abort()
            opened.close()
            self.dialled.pop(server, None)
            server.timestamp_end = time.time()
            await self.handle_hook(server_hooks.ServerDisconnectedHook(hook_data))

    async def _open(self, hook_data: server_hooks.ServerConnectionHookData) -> Connection:
        server = hook_data.server
        opener = self.openers.pop(server, None)
        self.dial_error = None
        # This task starts eagerly, and its caller has yet to register the connection.
        await asyncio.sleep(0)
        await self.handle_hook(server_hooks.ServerConnectHook(hook_data))
        if server.error:
            raise OSError(f"Connection killed: {server.error}")
        server.timestamp_start = time.time()
        try:
            if opener:
                return await opener()
            return await self.dial(server, tls=False)
        except DialError as error:
            self.dial_error = error
            raise

    async def _fail(
        self, command: commands.OpenConnection, hook_data: server_hooks.ServerConnectionHookData, reason: str
    ) -> None:
        command.connection.error = reason
        await self.handle_hook(server_hooks.ServerConnectErrorHook(hook_data))
        await self.server_event(events.OpenConnectionCompleted(command, reason))


def install(hub: Hub, hosted: bool) -> None:
    """Have mitmproxy use `Handler` for new clients, until the hub closes."""
    Handler.hub = hub
    Handler.hosted = hosted
    vars(mode_servers).update(ProxyConnectionHandler=Handler)
    hub.closing.callback(vars(mode_servers).update, ProxyConnectionHandler=_StockHandler)


def handler_of(client: connection.Client) -> Handler:
    return Handler.by_client[client.id]
