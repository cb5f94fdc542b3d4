"""`GET /bridge` becomes the two-way connection of one pi session."""

import asyncio
import contextlib

import msgspec
from tornado.iostream import IOStream, StreamClosedError

from pitap.app.backend import Backend
from pitap.daemon.api import MAX_BODY, Guarded
from pitap.pi.link import Link
from pitap.store.programs import pi_proxy_setting
from pitap.wire.hosts import API_HOST, CODEX_HOST
from pitap.wire.identity import Identity
from pitap.wire.routes import Route

_CONNECTION = "pitap.pi.connection"


class _Starting(msgspec.Struct):
    variables: dict[str, str] = {}


class Bridge(Guarded):
    def post(self) -> None:
        """A pi is starting. Node takes a while, in which to open its connection and load what it needs."""
        starting = msgspec.json.decode(self.request.body or b"{}", type=_Starting)
        self.finish({})
        self.hub.spawn(self.hub.load(_CONNECTION), "bridge")
        self.hub.spawn(self._expect_traffic(starting), "bridge")

    async def _expect_traffic(self, starting: _Starting) -> None:
        identity = Identity.of(starting.variables)
        route = Route.of(starting.variables, await asyncio.to_thread(pi_proxy_setting, identity.profile))
        logins = await self.hub.service(Backend).credentials.logins_of(identity)
        for host in {CODEX_HOST if login == "codex" else API_HOST for login in logins}:
            self.hub.hooks.traffic_expected.send(host, route)

    async def get(self) -> None:
        connection = (await self.hub.load(_CONNECTION)).Connection(self.hub)
        stream = self.detach()
        stream.set_nodelay(True)
        writing = self.hub.spawn(_write(stream, connection.link), "bridge")
        try:
            with contextlib.suppress(StreamClosedError):
                while True:
                    connection.receive(await stream.read_until(b"\n", MAX_BODY))
        finally:
            writing.cancel()
            stream.close()
            connection.close()


async def _write(stream: IOStream, link: Link) -> None:
    with contextlib.suppress(StreamClosedError):
        await stream.write(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        await link.write_to(stream.write)


ROUTES = [(r"/bridge", Bridge)]
