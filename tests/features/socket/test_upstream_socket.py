"""When a socket is trusted without a ping of the request's own."""

import asyncio

import pytest
from websockets.frames import Opcode

from pitap.app.hub import Hub
from pitap.features.socket import upstream_socket
from pitap.features.socket.upstream_socket import UpstreamSocket
from pitap.wire import frames
from tests.support import eventually

pytestmark = pytest.mark.anyio


class Server:
    """The other end of a connection, which answers pings until it is silenced."""

    def __init__(self):
        self.pings = 0
        self.is_silent = False
        self.replies = asyncio.Queue()

    def write(self, frame):
        if frame[0] & 0x0F == Opcode.PING:
            self.pings += 1
            if not self.is_silent:
                self.replies.put_nowait(frames.frame(b"", opcode=Opcode.PONG))

    async def read(self):
        return await self.replies.get()

    def abort(self):
        pass


async def test_pings_ahead_spare_the_request_its_own_and_a_dead_socket_is_still_found(inside, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(upstream_socket, "time", type("Clock", (), {"time": lambda: now[0]}))
    monkeypatch.setattr(upstream_socket, "_PONG_TIMEOUT_SECONDS", 0.05)
    async with Hub() as hub:
        server = Server()
        socket = UpstreamSocket(hub, server, None, {})
        now[0] += 360
        socket.expect_request(10)
        # A pong that is still unread would pass for a sign of life after the silence begins.
        await eventually(lambda: server.pings >= 2 and server.replies.empty())

        server.is_silent = True
        assert await socket.is_alive()
        now[0] += 2
        assert not await socket.is_alive()
        socket.close()
